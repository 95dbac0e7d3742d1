#include "client/report/table_cursor.h"

#include <fmt/core.h>

#include <cmath>

namespace pcqa::report {

ColumnIndex TableCursor::find_column(std::initializer_list<const char*> names) const {
  for (const char* name : names) {
    if (const ColumnIndex column = reader_.find_column(name)) return column;
  }
  return std::nullopt;
}

bool TableCursor::read_row() {
  while (reader_.read_row(row_)) {
    if (!csv::is_summary_row(row_)) return true;
  }
  return false;
}

const std::string& TableCursor::get_text(ColumnIndex column) const {
  static const std::string kEmpty;
  return column ? row_.cells[*column] : kEmpty;
}

std::optional<double> TableCursor::get_number(ColumnIndex column) const {
  if (get_text(column).empty()) return std::nullopt;
  const auto value = reader_.get_number(row_, *column);
  if (value && std::isnan(*value)) throw_out_of_range(*column);
  return value;
}

std::optional<double> TableCursor::get_positive_number(ColumnIndex column) const {
  const auto value = get_number(column);
  if (value && (*value <= 0 || *value >= 1e18)) throw_out_of_range(*column);
  return value;
}

double TableCursor::get_rate(ColumnIndex column) const {
  const double value = get_number(column).value_or(NAN);
  if (value < 0 || value >= 1e18) throw_out_of_range(*column);
  return value;
}

std::size_t TableCursor::get_count(std::size_t column) const {
  const auto value = get_positive_number(column);
  if (!value) throw_error(reader_.columns()[column] + " is empty");
  return static_cast<std::size_t>(*value);
}

void TableCursor::throw_error(const std::string& message) const {
  reader_.throw_error(row_.line, message);
}

void TableCursor::throw_out_of_range(std::size_t column) const {
  throw_error(fmt::format("{} is \"{}\", which is out of range", reader_.columns()[column],
                          get_text(column)));
}

}  // namespace pcqa::report
