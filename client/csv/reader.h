#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "client/csv/number.h"
#include "client/csv/records.h"

namespace pcqa::csv {

// A table is unreadable or ambiguous. The message is one line that names the file.
class CsvError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Row {
  std::size_t line = 0;
  // One for each column.
  std::vector<std::string> cells;
};

// The form in which names are compared: trimmed, case-folded and Unicode-normalised.
std::string normalize_name(std::string_view name);

// Whether a row is one that people add under a table: a word such as "Total", and then only
// numbers.
bool is_summary_row(const Row& row);

// Reads CSV in UTF-8 as spreadsheets save it: with commas, semicolons or tabs, any line ends, a
// byte-order mark, a `sep=` line, a title above the header, and empty rows. Throws CsvError.
class Reader {
 public:
  // The header is the row near the top that has the most of the `expected_columns`, and at
  // least one.
  Reader(const std::filesystem::path& file, const std::vector<std::string>& expected_columns);
  // The same for a file's `text`; `name` is for messages.
  Reader(std::string name, std::string text, const std::vector<std::string>& expected_columns);

  // As the file spells them. A column without a heading has an empty name.
  const std::vector<std::string>& columns() const { return columns_; }
  // Both refuse a name that heads two columns.
  std::optional<std::size_t> find_column(std::string_view name) const;
  std::size_t require_column(std::string_view name) const;

  // The indices of the columns that have no heading, but a value in some row.
  std::set<std::size_t> find_used_unnamed_columns() const;

  // Reads the next row that is not empty. False at the end.
  bool read_row(Row& row);

  // The two steps of read_row(), for a caller that goes on after a row with too many cells.
  bool read_unchecked_row(Row& row);
  void check_cell_count(const Row& row) const;

  // Nothing for an empty cell. Whether "1,234" has decimals is settled by the table's other
  // numbers.
  std::optional<double> get_number(const Row& row, std::size_t column) const;
  // The cell, for copying into another table: a number with a decimal comma gets a point.
  std::string get_portable_cell(const Row& row, std::size_t column) const;

  // Throws "FILE, line N: message".
  [[noreturn]] void throw_error(std::size_t line, const std::string& message) const;

 private:
  void find_header(const std::vector<std::string>& expected_columns);
  DecimalMark detect_decimal_mark() const;

  std::string name_;
  std::string text_;
  char separator_ = ',';
  std::vector<std::string> columns_;
  Position body_;
  Position position_;
  mutable std::optional<DecimalMark> decimal_mark_;
};

}  // namespace pcqa::csv
