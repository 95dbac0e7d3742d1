#include "core/io/format_reader.h"

#include <algorithm>
#include <cmath>

#include "core/io/errors.h"

namespace pcqa::io {

void check_header_size(std::uint64_t bytes, const InputLimits& limits) {
  if (bytes > limits.max_header_bytes)
    throw_error<LimitError>("the header is over the limit of {} bytes", limits.max_header_bytes);
}

void check_declared_size(std::uint64_t points, std::uint64_t row_bytes, const InputLimits& limits) {
  if (points > limits.max_points) {
    throw_error<LimitError>("the file declares {} points, which is over the limit of {}", points,
                            limits.max_points);
  }
  if (row_bytes > 0 && points > limits.max_bytes / row_bytes) {
    throw_error<LimitError>(
        "the file declares {} points of {} bytes, which is over the limit of {} bytes", points,
        row_bytes, limits.max_bytes);
  }
}

std::uint64_t estimate_row_count(std::uint64_t sample_rows, std::uint64_t sample_bytes,
                                 bool is_whole_file, const DecodeOptions& options) {
  constexpr std::uint64_t kDefaultRows = 1 << 17;  // Holds a typical LiDAR frame.
  const std::uint64_t file_bytes = std::min(options.size_hint_bytes, options.limits.max_bytes);
  std::uint64_t rows = kDefaultRows;
  if (is_whole_file) {
    rows = sample_rows;
  } else if (file_bytes > 0 && sample_bytes > 0) {
    rows = std::ceil(static_cast<double>(sample_rows) / sample_bytes * file_bytes);
  }
  return std::min(rows, options.limits.max_points);
}

}  // namespace pcqa::io
