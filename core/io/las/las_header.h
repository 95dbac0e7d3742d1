#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/format_reader.h"

namespace pcqa::io {

inline constexpr std::string_view kLasMagic = "LASF";

// Byte offsets in the public header block of ASPRS LAS 1.4. Earlier versions are prefixes of it,
// and 1.5 appends fields.
namespace las_offset {
inline constexpr std::size_t kMajorVersion = 24, kMinorVersion = 25, kHeaderSize = 94,
                             kPointData = 96, kVlrCount = 100, kPointFormat = 104,
                             kRecordLength = 105, kLegacyPointCount = 107, kScale = 131,
                             kOffset = 155, kWaveformData = 227, kEvlrCount = 243,
                             kPointCount = 247;
}  // namespace las_offset

// The header of a variable-length record, and the identifiers of LASzip's record.
namespace las_vlr {
inline constexpr std::size_t kHeaderBytes = 54, kUserIdOffset = 2, kRecordIdOffset = 18,
                             kLengthOffset = 20;
inline constexpr std::string_view kLaszipUserId = "laszip encoded";
inline constexpr std::uint16_t kLaszipRecordId = 22204;
}  // namespace las_vlr

struct LasHeader {
  int minor_version = 0;
  int point_format = 0;
  bool is_compressed = false;
  bool has_trailer = false;  // Waveforms or extended variable-length records follow the points.
  std::size_t record_bytes = 0;
  std::uint64_t point_data_offset = 0;
  std::uint64_t point_count = 0;
  CoordinateScaling scaling{};
  std::string laszip_record;  // The payload of LASzip's variable-length record.

  std::string get_description() const;
  FormatTraits get_traits() const { return {.is_zero_colour_absent = true, .scaling = scaling}; }
  std::size_t get_colour_offset() const;  // 0 if the point format has no colour.
  std::size_t get_extra_bytes() const;    // Beyond the point format's standard fields.
};

// Consumes everything before the point data. Throws InputError or LimitError.
LasHeader read_las_header(ByteReader& reader, const InputLimits& limits);

// The properties of records that start with int32 x, y and z and uint16 intensity, and have uint16
// colour at `colour_offset` unless that is 0.
std::vector<Property> make_las_properties(std::size_t record_bytes, std::size_t colour_offset);

}  // namespace pcqa::io
