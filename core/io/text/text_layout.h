#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/finding.h"
#include "core/io/text/text_dialect.h"

namespace pcqa::io {

// What the start of a delimited text file shows about its rows.
struct TextLayout {
  TextDialect dialect;
  std::vector<std::string> column_names;
  bool has_header_row = false;
  bool has_text_columns = false;             // Some cells are labels, or are empty.
  std::optional<std::uint64_t> point_count;  // From the count line of a PTS file.
  std::size_t preamble_bytes = 0;            // Before the first row.
  std::uint64_t preamble_lines = 0;
  std::vector<Finding> findings;
};

// `lines` are the first complete lines of the file.
bool has_text_rows(std::string_view lines, char terminator);

// Requires has_text_rows. Throws InputError if the columns are ambiguous.
TextLayout detect_text_layout(std::string_view lines, char terminator);

// Returns the value of a line that consists of one unsigned integer.
std::optional<std::uint64_t> parse_count_line(std::string_view line);

}  // namespace pcqa::io
