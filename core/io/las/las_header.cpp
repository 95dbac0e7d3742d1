#include "core/io/las/las_header.h"

#include <array>
#include <cmath>

#include "core/io/errors.h"

namespace pcqa::io {
namespace {

struct LasPointFormat {
  std::size_t record_bytes;
  std::size_t colour_offset;
};

constexpr std::array<LasPointFormat, 11> kLasPointFormats = {{{20, 0},
                                                              {28, 0},
                                                              {26, 20},
                                                              {34, 28},
                                                              {57, 0},
                                                              {63, 28},
                                                              {30, 0},
                                                              {36, 30},
                                                              {38, 30},
                                                              {59, 0},
                                                              {67, 30}}};
constexpr std::size_t kMinLasHeaderBytes = 227;

CoordinateScaling parse_las_scaling(std::string_view bytes) {
  CoordinateScaling scaling{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const double scale = scaling.scale[axis] =
        load_scalar<double>(&bytes[las_offset::kScale + 8 * axis]);
    const double offset = scaling.offset[axis] =
        load_scalar<double>(&bytes[las_offset::kOffset + 8 * axis]);
    if (scale == 0 || !std::isfinite(0x1p32 * std::abs(scale) + 2 * std::abs(offset))) {
      throw_error("the LAS header is invalid: {} has the scale {} and the offset {}", "xyz"[axis],
                  scale, offset);
    }
  }
  return scaling;
}

std::string find_laszip_record(std::string_view records, std::uint32_t record_count) {
  for (; record_count > 0 && records.size() >= las_vlr::kHeaderBytes; --record_count) {
    const std::string_view payload = records.substr(
        las_vlr::kHeaderBytes, load_scalar<std::uint16_t>(&records[las_vlr::kLengthOffset]));
    if (records.substr(las_vlr::kUserIdOffset).starts_with(las_vlr::kLaszipUserId) &&
        load_scalar<std::uint16_t>(&records[las_vlr::kRecordIdOffset]) ==
            las_vlr::kLaszipRecordId) {
      return std::string(payload);
    }
    records.remove_prefix(las_vlr::kHeaderBytes + payload.size());
  }
  throw_error("the LAS header declares compressed points, but has no LASzip record");
}

std::string_view peek_las_header(ByteReader& reader, std::size_t size) {
  const std::string_view bytes = reader.peek_exactly(size);
  if (bytes.size() < size) throw_error("the file is truncated: it ends in the LAS header");
  return bytes;
}

}  // namespace

std::string LasHeader::get_description() const {
  return fmt::format("{} 1.{}, point format {}", is_compressed ? "LAZ" : "LAS", minor_version,
                     point_format);
}

std::size_t LasHeader::get_colour_offset() const {
  return kLasPointFormats[point_format].colour_offset;
}

std::size_t LasHeader::get_extra_bytes() const {
  return record_bytes - kLasPointFormats[point_format].record_bytes;
}

LasHeader read_las_header(ByteReader& reader, const InputLimits& limits) {
  std::string_view bytes = peek_las_header(reader, kMinLasHeaderBytes);
  LasHeader header;
  const int major_version = load_scalar<std::uint8_t>(&bytes[las_offset::kMajorVersion]);
  header.minor_version = load_scalar<std::uint8_t>(&bytes[las_offset::kMinorVersion]);
  if (major_version != 1 || header.minor_version > 5) {
    throw_error("the file is LAS {}.{}, but only 1.0 to 1.5 are read", major_version,
                header.minor_version);
  }
  const std::size_t header_bytes = load_scalar<std::uint16_t>(&bytes[las_offset::kHeaderSize]);
  header.point_data_offset = load_scalar<std::uint32_t>(&bytes[las_offset::kPointData]);
  if (header_bytes < kMinLasHeaderBytes || header.point_data_offset < header_bytes) {
    throw_error("the LAS header is invalid: its size is {}, and its points start at byte {}",
                header_bytes, header.point_data_offset);
  }
  check_header_size(header.point_data_offset, limits);
  bytes = peek_las_header(reader, header.point_data_offset);

  const int format_byte = load_scalar<std::uint8_t>(&bytes[las_offset::kPointFormat]);
  header.point_format = format_byte & 0x3f;
  header.is_compressed = (format_byte & 0xc0) != 0;
  if (header.point_format >= std::ssize(kLasPointFormats)) {
    throw_error("the file has LAS point format {}, but only 0 to 10 are defined",
                header.point_format);
  }
  header.record_bytes = load_scalar<std::uint16_t>(&bytes[las_offset::kRecordLength]);
  if (const std::size_t min_bytes = kLasPointFormats[header.point_format].record_bytes;
      header.record_bytes < min_bytes) {
    throw_error(
        "the LAS header is invalid: its records have {} bytes, but point format {} needs {}",
        header.record_bytes, header.point_format, min_bytes);
  }
  header.scaling = parse_las_scaling(bytes);

  if (header.minor_version >= 3 && header_bytes >= las_offset::kWaveformData + 8) {
    header.has_trailer = load_scalar<std::uint64_t>(&bytes[las_offset::kWaveformData]) != 0;
  }
  if (header.minor_version >= 4 && header_bytes >= las_offset::kPointCount + 8) {
    header.has_trailer |= load_scalar<std::uint32_t>(&bytes[las_offset::kEvlrCount]) != 0;
    header.point_count = load_scalar<std::uint64_t>(&bytes[las_offset::kPointCount]);
  }
  if (header.point_count == 0)
    header.point_count = load_scalar<std::uint32_t>(&bytes[las_offset::kLegacyPointCount]);
  if (header.is_compressed) {
    header.laszip_record = find_laszip_record(
        bytes.substr(header_bytes), load_scalar<std::uint32_t>(&bytes[las_offset::kVlrCount]));
  }
  reader.consume(bytes.size());
  return header;
}

std::vector<Property> make_las_properties(std::size_t record_bytes, std::size_t colour_offset) {
  std::vector<Property> properties = {
      {"x", kInt32}, {"y", kInt32}, {"z", kInt32}, {"intensity", kUint16}};
  std::size_t offset = 14;
  const auto skip_to = [&](std::size_t end) {
    properties.push_back(
        {.name = "", .type = kUint8, .count = static_cast<std::uint32_t>(end - offset)});
  };
  if (colour_offset != 0) {
    skip_to(colour_offset);
    properties.insert(properties.end(), {{"red", kUint16}, {"green", kUint16}, {"blue", kUint16}});
    offset = colour_offset + 6;
  }
  skip_to(record_bytes);
  return properties;
}

}  // namespace pcqa::io
