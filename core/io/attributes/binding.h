#pragma once

#include <array>
#include <optional>
#include <span>

#include "core/io/decode.h"
#include "core/io/format_reader.h"
#include "core/io/row_sink.h"

namespace pcqa::io {

enum class Precision {
  kFloat,        // float32 represents every coordinate that the file can contain.
  kFloatAsText,  // Declared as float32, but the digits may have more precision.
  kDouble,
};

enum class ColourStorage {
  kNone,
  kBytes,
  kPacked,
  kPackedAsFloat,
  kWideIntegers,
  kFloats,
  kSphericalHarmonics
};

// The attributes that the bound columns contain, and their storage types.
struct Binding {
  Precision precision = Precision::kFloat;
  ColourStorage colour = ColourStorage::kNone;
  std::array<ScalarType, 3> channel_types{kUint8, kUint8, kUint8};
  bool is_gaussian_splat = false;
  bool has_normals = false;
  bool reads_normals = false;
  // Triples that are either colour or normals, in the colour and then the normal columns. If there
  // are any, `colour`, `has_normals` and `reads_normals` describe what they may turn out to be.
  std::size_t unnamed_triple_count = 0;
  std::optional<ScalarType> reflectance_type;
  bool reads_reflectance = false;
};

// Finds the attributes among the properties by name, which is in lower case, and sets each
// property's column.
Binding bind_properties(std::span<Property> properties, const FormatTraits& traits,
                        const DecodeOptions& options);

}  // namespace pcqa::io
