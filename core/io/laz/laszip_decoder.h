#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/io/las/las_header.h"

namespace pcqa::io {

// The fields of a LAS point that pcqa reads.
struct LazPoint {
  std::int32_t x, y, z;
  std::uint16_t intensity, red, green, blue;
};

// Byte offsets in LASzip's variable-length record.
namespace laszip_offset {
inline constexpr std::size_t kCompressor = 0, kCoder = 2, kChunkSize = 12, kItemCount = 32,
                             kItems = 34;
// Each item has a type, a size and a version.
inline constexpr std::size_t kItemBytes = 6, kItemVersion = 4;
}  // namespace laszip_offset

enum class LazCompressor : std::uint16_t { kUnchunked = 1, kPointwise = 2, kLayered = 3 };

// Throws InputError if pcqa was built without LASzip.
void check_laszip_available();

// Runs LASzip on compressed points in memory. LASzip receives a generated header, so it never
// allocates by a count that has not been validated.
class LaszipDecoder {
 public:
  // `data` starts with a chunk, and must outlive the decoder. `table_offset` is that of the chunk
  // table in `data`. Throws InputError, as the other members do, if the data are damaged.
  LaszipDecoder(const LasHeader& header, std::string_view data, std::uint32_t points_per_chunk,
                std::optional<std::uint64_t> table_offset);
  ~LaszipDecoder();

  void read_points(std::span<LazPoint> points);
  void seek_to_point(std::uint64_t index);

  // The offset in `data` of the next unread byte.
  std::int64_t get_offset() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

[[noreturn]] void throw_damaged_laz(std::string_view cause);

}  // namespace pcqa::io
