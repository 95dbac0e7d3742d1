#include "client/csv/writer.h"

#include <utility>

#include "client/csv/number.h"
#include "client/csv/records.h"

namespace pcqa::csv {

RowWriter& RowWriter::add_text(std::string_view text) {
  const bool needs_escape = !text.empty() && kFormulaPrefixes.contains(text[0]);
  return needs_escape ? append('\'' + std::string(text)) : append(text);
}

RowWriter& RowWriter::add_number(double value) { return append(format_number(value)); }

RowWriter& RowWriter::add_cell(std::string_view cell) {
  const bool is_numeric = cell.find_first_not_of("+-.0123456789eE") == std::string_view::npos;
  return is_numeric && parse_number(cell, DecimalMark::kPoint) ? append(cell) : add_text(cell);
}

std::string RowWriter::finish_row() {
  if (!line_.empty()) line_.pop_back();
  line_ += '\n';
  return std::exchange(line_, {});
}

RowWriter& RowWriter::append(std::string_view cell) {
  // Some spreadsheets split at semicolons and tabs too.
  if (cell.find_first_of(",;\t\"\r\n") == std::string_view::npos && trim(cell) == cell) {
    line_ += cell;
  } else {
    line_ += '"';
    for (const char c : cell) line_.append(c == '"' ? 2 : 1, c);
    line_ += '"';
  }
  line_ += ',';
  return *this;
}

}  // namespace pcqa::csv
