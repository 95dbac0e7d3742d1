#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/io/format_reader.h"
#include "core/io/row_sink.h"

namespace pcqa::io {

// The longest row of a point, in text or without its lists in binary.
inline constexpr std::size_t kMaxRowBytes = 1UZ << 20;

inline bool is_list_length(double value) {
  return value >= 0 && value < 0x1p32 && is_integer(value);
}

// Rows that have the same properties: a file's points, or its faces.
struct Element {
  std::string name;
  std::uint64_t rows = 0;
  std::vector<Property> properties;

  // The size of a binary row, without its lists.
  std::size_t get_fixed_bytes() const;
  bool has_lists() const;

  [[noreturn]] void throw_truncated(std::uint64_t rows_read) const;
};

// What a header declares about the records that follow it.
struct RecordLayout {
  std::string format;
  FormatTraits traits;
  std::vector<Element> before;
  Element points;
  std::vector<Element> after;
  std::uint64_t header_lines = 0;
  char line_terminator = '\n';
  bool has_trailer = false;  // Any amount of other data follows a binary body, and is skipped.
};

// Throws LimitError if the points that `layout` declares exceed `limits`.
void check_layout_limits(const RecordLayout& layout, const InputLimits& limits);

}  // namespace pcqa::io
