#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "core/base/finding.h"
#include "core/io/records/record_layout.h"
#include "core/io/stream/byte_reader.h"

namespace pcqa::io {

// Whether `value` is finite but too large or too small for a measurement. More than half of all
// float bit patterns are, so misread bytes soon give such a value.
bool is_implausible_float(double value);

// Detects a binary body that does not match its header, from a sample of its coordinates and from
// the bytes that follow it. The result does not depend on how the rows are split into calls.
class BodyValidator {
 public:
  explicit BodyValidator(const Element& points);

  // `records` are the fixed-size parts of the rows from `first_row` on.
  void inspect_rows(std::string_view records, std::uint64_t first_row);

  // Throws InputError if the coordinates are plausible only in the other byte order.
  void check_byte_order() const;

  // Consumes the bytes after the body. Throws InputError if they show a mismatch, and returns a
  // finding if they are not padding.
  std::optional<Finding> check_surplus(ByteReader& reader) const;

 private:
  void sample_coordinate(StridedScalars column, std::size_t row);
  void count_line_endings(std::string_view bytes);

  const Element& points_;
  const std::size_t row_bytes_;
  const std::uint64_t sample_step_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t implausible_float_count_ = 0;
  std::uint64_t implausible_count_ = 0;
  std::uint64_t implausible_swapped_count_ = 0;
  std::uint64_t crlf_count_ = 0;
  bool has_bare_lf_ = false;
  char previous_byte_ = 0;
};

}  // namespace pcqa::io
