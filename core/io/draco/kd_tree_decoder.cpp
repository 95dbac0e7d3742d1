#include <draco/compression/attributes/kd_tree_attributes_shared.h>
#include <draco/compression/config/compression_shared.h>
#include <draco/compression/point_cloud/algorithms/point_cloud_compression_method.h>
#include <draco/compression/point_cloud/algorithms/quantize_points_3.h>
#include <draco/core/quantization_utils.h>
#include <draco/core/varint_decoding.h>

#include <bit>
#include <optional>
#include <span>

#include "core/base/large_array.h"
#include "core/io/draco/draco_decoders.h"
#include "core/io/draco/integer_tree.h"

namespace pcqa::io {
namespace {

constexpr std::size_t kDracoRowStep = 1UZ << 12;

template <typename T>
T read_draco_scalar(draco::DecoderBuffer& buffer) {
  T value{};
  expect_intact_draco(buffer.Decode(&value));
  return value;
}

void check_repeated_count(draco::DecoderBuffer& buffer, const DracoHeader& header) {
  const auto count = read_draco_scalar<std::uint32_t>(buffer);
  if (count != header.points)
    throw_error("the file declares {} points, but its Draco data hold {}", header.points, count);
}

// Consumes the fields before the tree, and returns its compression level. Before bitstream 2.3, a
// float tree has one range for all axes, centred on zero, which this sets in `legacy_range`.
unsigned read_tree_prefix(draco::DecoderBuffer& buffer, const DracoHeader& header,
                          std::optional<draco::QuantizationInfo>& legacy_range) {
  if (header.version >= make_draco_version(2, 3)) return read_draco_scalar<std::uint8_t>(buffer);
  const auto method = read_draco_scalar<std::uint8_t>(buffer);
  const auto level = read_draco_scalar<std::uint8_t>(buffer);
  check_repeated_count(buffer, header);
  if (method == draco::kKdTreeIntegerEncoding) return level;

  expect_intact_draco(method == draco::kKdTreeQuantizationEncoding && header.components == 3 &&
                      header.attributes.size() == 1 && header.attributes[0].type == kFloat32);
  const auto tree_version = read_draco_scalar<std::uint32_t>(buffer);
  expect_intact_draco(tree_version == 2 || (tree_version == 3 && read_draco_scalar<std::int8_t>(
                                                                     buffer) == draco::KDTREE));
  legacy_range = {read_draco_scalar<std::uint32_t>(buffer), read_draco_scalar<float>(buffer)};
  expect_intact_draco(legacy_range->quantization_bits < 32);
  check_repeated_count(buffer, header);
  return read_draco_scalar<std::uint32_t>(buffer);
}

// How one component's integers become the bits of its values.
struct DracoDequantizer {
  ScalarType type;
  std::int32_t min_integer = 0;
  float min_float = 0;
  draco::Dequantizer dequantize{};

  std::uint32_t operator()(std::uint32_t coded) const {
    if (type != kFloat32) return coded + min_integer;
    return std::bit_cast<std::uint32_t>(dequantize(static_cast<std::int32_t>(coded + min_integer)) +
                                        min_float);
  }
};

void read_draco_quantisation(draco::DecoderBuffer& buffer, std::span<DracoDequantizer> attribute) {
  for (DracoDequantizer& each : attribute) expect_intact_draco(buffer.Decode(&each.min_float));
  float range = 0;
  std::uint8_t bits = 0;
  expect_intact_draco(buffer.Decode(&range) && buffer.Decode(&bits) && bits < 32);
  const auto max_value = static_cast<std::int32_t>((1U << bits) - 1);
  for (DracoDequantizer& each : attribute)
    expect_intact_draco(each.dequantize.Init(range, max_value));
}

// After the tree come the ranges of all the floats, and then those of the signed integers.
std::vector<DracoDequantizer> read_draco_mappings(draco::DecoderBuffer& buffer,
                                                  const DracoHeader& header) {
  std::vector<DracoDequantizer> mappings;
  for (const auto& [semantic, type, components] : header.attributes) {
    expect_intact_draco(type.bytes <= sizeof(std::uint32_t));
    mappings.insert(mappings.end(), components, {type});
    if (type == kFloat32) read_draco_quantisation(buffer, std::span(mappings).last(components));
  }
  for (DracoDequantizer& each : mappings) {
    if (each.type.kind != ScalarType::kSigned) continue;
    expect_intact_draco(draco::DecodeVarint(&each.min_integer, &buffer));
  }
  return mappings;
}

std::vector<DracoDequantizer> make_legacy_mappings(
    const DracoHeader& header, const std::optional<draco::QuantizationInfo>& range) {
  std::vector<DracoDequantizer> mappings;
  for (const auto& [semantic, type, components] : header.attributes) {
    expect_intact_draco(type.bytes <= sizeof(std::uint32_t) &&
                        (type == kFloat32) == range.has_value());
    mappings.insert(mappings.end(), components, {type});
  }
  if (!range) return mappings;
  const auto max_value = static_cast<std::int32_t>((1U << range->quantization_bits) - 1);
  for (DracoDequantizer& mapping : mappings) {
    mapping.min_integer = -max_value;
    expect_intact_draco(mapping.dequantize.Init(range->range, max_value));
  }
  return mappings;
}

}  // namespace

DracoValues decode_draco_kd_tree(std::string_view file, const DracoHeader& header,
                                 const Workers& workers) {
  file.remove_prefix(DracoHeader::kFixedHeaderBytes + header.declaration_bytes);
  draco::DecoderBuffer buffer;
  buffer.Init(file.data(), file.size(), header.version);
  std::optional<draco::QuantizationInfo> legacy_range;
  const unsigned level = read_tree_prefix(buffer, header, legacy_range);
  const auto value_bits = read_draco_scalar<std::uint32_t>(buffer);
  check_repeated_count(buffer, header);

  const std::size_t width = header.components;
  const auto table = std::make_shared<LargeArray<std::uint32_t>>(header.points * width);
  decode_draco_integer_tree(buffer, {level, value_bits, header.points, width}, *table, workers);

  const std::vector<DracoDequantizer> mappings = header.version >= make_draco_version(2, 3)
                                                     ? read_draco_mappings(buffer, header)
                                                     : make_legacy_mappings(header, legacy_range);
  workers.for_each_range(header.points, kDracoRowStep, [&](std::size_t begin, std::size_t end) {
    const std::span rows(&(*table)[begin * width], (end - begin) * width);
    for (std::size_t component = 0; component < width; ++component) {
      const DracoDequantizer mapping = mappings[component];
      if (mapping.type.kind == ScalarType::kUnsigned) continue;
      for (std::size_t i = component; i < rows.size(); i += width) rows[i] = mapping(rows[i]);
    }
  });

  // A narrower integer is the first bytes of its 32-bit word.
  static_assert(std::endian::native == std::endian::little);
  DracoValues values{{}, table};
  for (std::size_t i = 0; i < width; ++i) {
    values.components.push_back({reinterpret_cast<const char*>(&(*table)[i]),
                                 static_cast<std::ptrdiff_t>(width * sizeof(std::uint32_t)),
                                 mappings[i].type});
  }
  return values;
}

}  // namespace pcqa::io
