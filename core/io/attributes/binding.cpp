#include "core/io/attributes/binding.h"

#include <algorithm>
#include <string_view>

#include "core/io/attributes/column_inference.h"
#include "core/io/errors.h"

namespace pcqa::io {
namespace {

using NameTriple = std::array<std::string_view, 3>;
using PropertyTriple = std::array<Property*, 3>;

// Where a file has several sets, the first here is used.
constexpr NameTriple kPositionNames[] = {{"x", "y", "z"}};
constexpr NameTriple kColourNames[] = {{"red", "green", "blue"},
                                       {"r", "g", "b"},
                                       {"diffuse_red", "diffuse_green", "diffuse_blue"},
                                       {"scalar_red", "scalar_green", "scalar_blue"},
                                       {"scalar_r", "scalar_g", "scalar_b"},
                                       {"color_r", "color_g", "color_b"}};
constexpr std::string_view kPackedColourNames[] = {"rgb", "rgba"};
constexpr NameTriple kNormalNames[] = {
    {"nx", "ny", "nz"}, {"normal_x", "normal_y", "normal_z"}, {"normalx", "normaly", "normalz"}};
constexpr NameTriple kSplatColourNames[] = {{"f_dc_0", "f_dc_1", "f_dc_2"}};
constexpr std::string_view kReflectanceNames[] = {
    "reflectance", "refc", "intensity", "scalar_intensity", "scalar_reflectance", "reflectivity"};

Property* find_property(std::span<Property> properties, std::string_view name) {
  Property* found = nullptr;
  for (Property& property : properties) {
    if (property.name != name) continue;
    if (found != nullptr) throw_error("the file has two properties named {}", quote_text(name));
    found = &property;
  }
  return found;
}

PropertyTriple find_triple(std::span<Property> properties, const NameTriple& names) {
  return {find_property(properties, names[0]), find_property(properties, names[1]),
          find_property(properties, names[2])};
}

std::optional<PropertyTriple> find_complete_triple(std::span<Property> properties,
                                                   std::span<const NameTriple> sets) {
  for (const NameTriple& names : sets) {
    const PropertyTriple triple = find_triple(properties, names);
    if (!std::ranges::contains(triple, nullptr)) return triple;
  }
  return std::nullopt;
}

void bind_column(Property& property, int column) {
  if (property.list_length || property.count != 1) {
    throw_error("property {} must hold one value for each point", quote_text(property.name));
  }
  property.column = static_cast<Column>(column);
}

void bind_columns(const PropertyTriple& triple, Column first) {
  for (int i = 0; i < 3; ++i) bind_column(*triple[i], first + i);
}

Precision bind_position(std::span<Property> properties, bool is_text) {
  const std::optional<PropertyTriple> axes = find_complete_triple(properties, kPositionNames);
  if (!axes) throw_error("the file has no x, y and z properties");
  bind_columns(*axes, kX);
  if (is_text) {
    const auto is_float = [](const Property* axis) { return axis->type == kFloat32; };
    return std::ranges::all_of(*axes, is_float) ? Precision::kFloatAsText : Precision::kDouble;
  }
  const auto fits = [](const Property* axis) {
    return axis->type == kFloat32 || axis->type.bytes <= 2;
  };
  return std::ranges::all_of(*axes, fits) ? Precision::kFloat : Precision::kDouble;
}

ColourStorage bind_channels(const PropertyTriple& channels, Binding& binding) {
  bind_columns(channels, kRed);
  std::ranges::transform(channels, binding.channel_types.begin(), &Property::type);
  ColourStorage storage = ColourStorage::kBytes;
  for (const Property* channel : channels) {
    if (channel->type.kind == ScalarType::kFloat) {
      storage = ColourStorage::kFloats;
    } else if (channel->type.bytes > 1 && storage == ColourStorage::kBytes) {
      storage = ColourStorage::kWideIntegers;
    }
  }
  return storage;
}

ColourStorage bind_packed_colour(Property& packed, bool is_text) {
  if (packed.type.bytes < 4)
    throw_error("property {} is too small to hold a colour", quote_text(packed.name));
  bind_column(packed, kRed);
  // The float only carries the bits, and half of all opaque colours are NaN bit patterns.
  if (!is_text && packed.type == kFloat32) packed.type = kUint32;
  packed.is_packed_float = is_text && packed.type == kFloat32;
  return packed.type.kind == ScalarType::kFloat ? ColourStorage::kPackedAsFloat
                                                : ColourStorage::kPacked;
}

ColourStorage bind_colour(std::span<Property> properties, bool is_text, Binding& binding) {
  if (const auto coefficients = find_complete_triple(properties, kSplatColourNames)) {
    bind_channels(*coefficients, binding);
    return ColourStorage::kSphericalHarmonics;
  }
  if (const auto channels = find_complete_triple(properties, kColourNames))
    return bind_channels(*channels, binding);
  for (const std::string_view name : kPackedColourNames) {
    if (Property* packed = find_property(properties, name))
      return bind_packed_colour(*packed, is_text);
  }
  // A single `r` may be a radius, but two channels are a colour with one missing.
  for (const NameTriple& names : kColourNames) {
    const PropertyTriple triple = find_triple(properties, names);
    if (std::ranges::count(triple, nullptr) == 1) {
      throw_error("the file has two colour channels but no {}",
                  quote_text(names[std::ranges::find(triple, nullptr) - triple.begin()]));
    }
  }
  return ColourStorage::kNone;
}

void bind_unnamed_triples(std::span<Property> properties, const DecodeOptions& options,
                          Binding& binding) {
  if (options.ignore_colour && !options.keep_normals) return;
  const auto first = find_complete_triple(properties, std::span(kUnnamedTripleNames).first(1));
  if (!first) return;
  const ColourStorage storage = bind_channels(*first, binding);
  if (!options.ignore_colour) binding.colour = storage;
  const auto second = find_complete_triple(properties, std::span(kUnnamedTripleNames).last(1));
  if (second) bind_columns(*second, kNx);
  binding.unnamed_triple_count = second ? 2 : 1;
  binding.has_normals = true;
  binding.reads_normals = options.keep_normals;
}

Property* find_reflectance(std::span<Property> properties) {
  for (const std::string_view name : kReflectanceNames) {
    Property* property = find_property(properties, name);
    // An array with this name is another quantity, such as a waveform.
    if (property != nullptr && property->count == 1 && !property->list_length) return property;
  }
  return nullptr;
}

}  // namespace

Binding bind_properties(std::span<Property> properties, const FormatTraits& traits,
                        const DecodeOptions& options) {
  Binding binding;
  binding.precision = bind_position(properties, traits.is_text);
  binding.is_gaussian_splat = find_complete_triple(properties, kSplatColourNames).has_value();
  if (!options.ignore_colour) binding.colour = bind_colour(properties, traits.is_text, binding);

  // The normals of Gaussian splats are placeholders that are always zero.
  const std::optional<PropertyTriple> normal = find_complete_triple(properties, kNormalNames);
  binding.has_normals = normal && !binding.is_gaussian_splat;
  binding.reads_normals = binding.has_normals && options.keep_normals;
  if (binding.reads_normals) bind_columns(*normal, kNx);
  bind_unnamed_triples(properties, options, binding);

  if (Property* reflectance = find_reflectance(properties)) {
    binding.reflectance_type = reflectance->type;
    binding.reads_reflectance = options.keep_reflectance;
    if (binding.reads_reflectance) bind_column(*reflectance, kReflectance);
  }
  return binding;
}

}  // namespace pcqa::io
