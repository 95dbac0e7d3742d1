#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/io/records/line_reader.h"
#include "core/io/records/number_parser.h"

namespace pcqa::io {

// How the fields of a delimited text file are written. The separator ' ' means any whitespace.
struct TextDialect : LineSyntax {
  bool has_decimal_comma = false;

  // Parses a field from split_fields. Returns nullopt if it is not a number in this dialect.
  std::optional<double> parse_field(std::string_view field) const;
};

// Removes the first line from `lines`, and returns it without its terminator.
std::string_view take_line(std::string_view& lines, char terminator);

// Replaces `fields` with those of `line`, without surrounding whitespace and quotes, and without
// trailing empty fields. Stops after the first field beyond kMaxDeclarations.
void split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields);

}  // namespace pcqa::io
