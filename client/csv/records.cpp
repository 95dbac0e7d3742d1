#include "client/csv/records.h"

#include <algorithm>
#include <array>

namespace pcqa::csv {
namespace {

// Appends the quoted text that starts at `position`, and moves past its closing quote.
bool read_quoted(std::string_view text, Position& position, std::string& cell) {
  while (true) {
    const std::size_t close = text.find('"', position.offset + 1);
    if (close == std::string_view::npos) return false;
    const std::string_view part = text.substr(position.offset + 1, close - position.offset - 1);
    cell += part;
    position.line += std::ranges::count(part, '\n');
    position.offset = close + 1;
    if (!text.substr(position.offset).starts_with('"')) return true;
    cell += '"';
  }
}

bool read_cell(std::string_view text, char separator, Position& position, std::string& cell) {
  std::size_t& offset = position.offset;
  while (offset < text.size() && text[offset] == ' ') ++offset;
  if (text.substr(offset).starts_with('"') && !read_quoted(text, position, cell)) return false;
  const std::size_t start = offset;
  while (offset < text.size() && text[offset] != separator && text[offset] != '\r' &&
         text[offset] != '\n')
    ++offset;
  cell += trim(text.substr(start, offset - start));
  if (cell.size() > 1 && cell[0] == '\'' && kFormulaPrefixes.contains(cell[1])) {
    cell.erase(0, 1);
  }
  return true;
}

}  // namespace

std::string_view trim(std::string_view text) {
  static constexpr std::array<std::string_view, 3> kSpaces = {" ", "\t", "\u00a0"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

bool read_record(std::string_view text, char separator, Position& position,
                 std::vector<std::string>& cells) {
  cells.clear();
  do {
    if (!read_cell(text, separator, position, cells.emplace_back())) return false;
    if (position.offset == text.size()) return true;
  } while (text[position.offset++] == separator);
  if (text.substr(position.offset - 1).starts_with("\r\n")) ++position.offset;
  ++position.line;
  return true;
}

}  // namespace pcqa::csv
