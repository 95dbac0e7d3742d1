#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>

#include "client/csv/reader.h"

namespace pcqa::report {

// The index of a column that a table may lack.
using ColumnIndex = std::optional<std::size_t>;

// The current row of an input table. An absent column reads as an empty cell.
class TableCursor {
 public:
  explicit TableCursor(csv::Reader& reader) : reader_(reader) {}

  // The first of `names` that the table has.
  ColumnIndex find_column(std::initializer_list<const char*> names) const;

  // Skips summary rows. Returns false at the end of the table.
  bool read_row();

  std::size_t line() const { return row_.line; }
  const std::string& get_text(ColumnIndex column) const;
  // These return nothing for an empty cell, and throw csv::CsvError for an invalid one.
  std::optional<double> get_number(ColumnIndex column) const;
  std::optional<double> get_positive_number(ColumnIndex column) const;
  // A number that is not negative. NaN for an empty cell.
  double get_rate(ColumnIndex column) const;
  // Throws for an empty cell too.
  std::size_t get_count(std::size_t column) const;

  [[noreturn]] void throw_error(const std::string& message) const;

 private:
  [[noreturn]] void throw_out_of_range(std::size_t column) const;

  csv::Reader& reader_;
  csv::Row row_;
};

}  // namespace pcqa::report
