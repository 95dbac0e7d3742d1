#include "client/csv/reader.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>
#include <utility>

#include "client/csv/file.h"
#include "client/csv/unicode.h"

namespace pcqa::csv {
namespace {

// The header must be among this many rows at the start of the file.
constexpr int kHeaderSearchRows = 100;

std::size_t count_expected_columns(const std::vector<std::string>& cells,
                                   const std::set<std::string>& expected_columns) {
  std::set<std::string> found;
  for (const std::string& cell : cells) {
    if (std::string key = normalize_name(cell); expected_columns.contains(key))
      found.insert(std::move(key));
  }
  return found.size();
}

bool is_blank(const std::string& cell) { return trim(cell).empty(); }

}  // namespace

std::string normalize_name(std::string_view name) { return fold_case(trim(name)); }

bool is_summary_row(const Row& row) {
  static const std::set<std::string> kLabels = {"total", "totals", "subtotal", "grand total",
                                                "sum",   "mean",   "average"};
  const auto first = std::ranges::find_if_not(row.cells, is_blank);
  if (first == row.cells.end()) return false;
  const std::string label = normalize_name(first->substr(0, first->find_last_not_of(':') + 1));
  return kLabels.contains(label) && std::all_of(first + 1, row.cells.end(), [](const auto& cell) {
           return is_blank(cell) || parse_number(cell, DecimalMark::kPoint) ||
                  parse_number(cell, DecimalMark::kComma);
         });
}

Reader::Reader(const std::filesystem::path& file, const std::vector<std::string>& expected_columns)
    : Reader(file.string(), read_file(file), expected_columns) {}

Reader::Reader(std::string name, std::string text, const std::vector<std::string>& expected_columns)
    : name_(std::move(name)), text_(std::move(text)) {
  if (text_.contains('\0')) {
    throw CsvError(name_ + ": not UTF-8 text (it has NUL bytes); save it as \"CSV UTF-8\"");
  }
  if (text_.starts_with("\ufeff")) text_.erase(0, std::strlen("\ufeff"));
  if (text_.empty()) throw CsvError(name_ + ": the file is empty");
  find_header(expected_columns);
}

void Reader::find_header(const std::vector<std::string>& expected_columns) {
  std::set<std::string> keys;
  for (const std::string& expected_column : expected_columns)
    keys.insert(normalize_name(expected_column));
  const std::string separators = text_.starts_with("sep=") ? text_.substr(4, 1) : ",;\t";

  // Among separators the wider row wins, so that one expected column is enough to distinguish them.
  // Among rows the first does: a later one may hold data, such as directories named like the
  // headings.
  std::pair<std::size_t, std::size_t> best{0, 0};
  std::vector<std::string> cells;
  for (const char separator : separators) {
    Position position;
    std::size_t max_match_count = 0;
    for (int row = 0; row < kHeaderSearchRows && position.offset < text_.size(); ++row) {
      if (!read_record(text_, separator, position, cells)) break;
      const std::pair rank{count_expected_columns(cells, keys), cells.size()};
      if (rank.first <= max_match_count) continue;
      max_match_count = rank.first;
      if (rank <= best) continue;
      best = rank;
      separator_ = separator;
      columns_ = cells;
      body_ = position_ = position;
    }
  }
  if (columns_.empty()) {
    throw CsvError(name_ + ": found no header row with a column \"" + expected_columns.front() +
                   '"');
  }
  for (std::string& column : columns_) column = std::string(trim(column));
}

std::optional<std::size_t> Reader::find_column(std::string_view name) const {
  const std::string key = normalize_name(name);
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (normalize_name(columns_[i]) != key) continue;
    if (found) throw CsvError(name_ + ": two columns are named \"" + key + "\"; rename one");
    found = i;
  }
  return found;
}

std::size_t Reader::require_column(std::string_view name) const {
  if (const auto column = find_column(name)) return *column;
  throw CsvError(name_ + ": the header has no column \"" + std::string(name) + '"');
}

std::set<std::size_t> Reader::find_used_unnamed_columns() const {
  std::set<std::size_t> indices;
  if (!std::ranges::contains(columns_, "")) return indices;
  std::vector<std::string> cells;
  for (Position position = body_;
       position.offset < text_.size() && read_record(text_, separator_, position, cells);) {
    for (std::size_t i = 0; i < std::min(cells.size(), columns_.size()); ++i) {
      if (columns_[i].empty() && !is_blank(cells[i])) indices.insert(i);
    }
  }
  return indices;
}

bool Reader::read_row(Row& row) {
  if (!read_unchecked_row(row)) return false;
  check_cell_count(row);
  return true;
}

void Reader::check_cell_count(const Row& row) const {
  if (row.cells.size() <= columns_.size()) return;
  throw_error(row.line, std::to_string(row.cells.size()) + " cells under " +
                            std::to_string(columns_.size()) +
                            " headings; put quotes around a value that holds the separator");
}

bool Reader::read_unchecked_row(Row& row) {
  while (position_.offset < text_.size()) {
    row.line = position_.line;
    if (!read_record(text_, separator_, position_, row.cells)) {
      throw_error(row.line, "a quote is never closed");
    }
    while (!row.cells.empty() && is_blank(row.cells.back())) row.cells.pop_back();
    if (row.cells.empty()) continue;
    if (row.cells.size() < columns_.size()) row.cells.resize(columns_.size());
    return true;
  }
  return false;
}

DecimalMark Reader::detect_decimal_mark() const {
  if (decimal_mark_) return *decimal_mark_;
  bool points = false;
  bool commas = false;
  std::vector<std::string> cells;
  for (Position position = body_;
       position.offset < text_.size() && read_record(text_, separator_, position, cells);) {
    for (const std::string& cell : cells) {
      const bool with_point = parse_number(cell, DecimalMark::kPoint).has_value();
      const bool with_comma = parse_number(cell, DecimalMark::kComma).has_value();
      points |= with_point && !with_comma;
      commas |= with_comma && !with_point;
    }
  }
  decimal_mark_ = DecimalMark::kUnknown;
  if (points != commas) decimal_mark_ = points ? DecimalMark::kPoint : DecimalMark::kComma;
  return *decimal_mark_;
}

std::optional<double> Reader::get_number(const Row& row, std::size_t column) const {
  const std::string_view text = trim(row.cells[column]);
  if (text.empty()) return std::nullopt;
  const auto with_point = parse_number(text, DecimalMark::kPoint);
  const auto with_comma = parse_number(text, DecimalMark::kComma);
  if (with_point && (!with_comma || with_comma == with_point || std::isnan(*with_point))) {
    return with_point;
  }
  if (with_comma && !with_point) return with_comma;

  const std::string cell = columns_[column] + " is \"" + std::string(text) + '"';
  if (!with_point) throw_error(row.line, cell + ", which is not a number");
  if (detect_decimal_mark() == DecimalMark::kPoint) return with_point;
  if (detect_decimal_mark() == DecimalMark::kComma) return with_comma;
  // Semicolon separators imply a locale that groups thousands with points.
  if (separator_ != ';' && !text.contains(',')) return with_point;
  throw_error(row.line, cell + ", which may mean " + format_number(*with_point) + " or " +
                            format_number(*with_comma) +
                            "; write it without a thousands separator, or with one more decimal");
}

std::string Reader::get_portable_cell(const Row& row, std::size_t column) const {
  const std::string& cell = row.cells[column];
  if (separator_ == ',' || !cell.contains(',')) return cell;
  const auto value = parse_number(cell, DecimalMark::kComma);
  return value && detect_decimal_mark() == DecimalMark::kComma ? format_number(*value) : cell;
}

void Reader::throw_error(std::size_t line, const std::string& message) const {
  throw CsvError(name_ + ", line " + std::to_string(line) + ": " + message);
}

}  // namespace pcqa::csv
