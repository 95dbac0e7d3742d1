#include "core/io/text/text_dialect.h"

#include <algorithm>
#include <array>

#include "core/io/records/header_tokenizer.h"

namespace pcqa::io {
namespace {

std::string_view trim_whitespace(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

}  // namespace

std::optional<double> TextDialect::parse_field(std::string_view field) const {
  if (!has_decimal_comma) return parse_number(field);
  std::array<char, 64> buffer;
  // Beside decimal commas, a point is a thousands separator.
  if (field.size() > buffer.size() || field.contains('.')) return std::nullopt;
  return parse_number(
      {buffer.begin(), std::ranges::replace_copy(field, buffer.begin(), ',', '.').out});
}

std::string_view take_line(std::string_view& lines, char terminator) {
  const std::string_view line = lines.substr(0, lines.find(terminator));
  lines.remove_prefix(std::min(lines.size(), line.size() + 1));
  return line;
}

void split_fields(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  std::size_t start = 0;
  bool is_quoted = false;
  for (std::size_t end = 0; end <= line.size() && fields.size() <= kMaxDeclarations; ++end) {
    if (end < line.size()) {
      is_quoted ^= line[end] == '"';
      if (is_quoted || !(separator == ' ' ? is_space(line[end]) : line[end] == separator)) continue;
    }
    std::string_view field = trim_whitespace(line.substr(start, end - start));
    start = end + 1;
    if (field.empty() && separator == ' ') continue;
    if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) {
      field = trim_whitespace(field.substr(1, field.size() - 2));
    }
    fields.push_back(field);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

}  // namespace pcqa::io
