#include "client/batch/result_cells.h"

#include "client/analysis/flicker.h"
#include "client/analysis/results_schema.h"
#include "client/csv/number.h"

namespace pcqa::batch {
namespace {

void append_item(std::string& list, const char* separator, const std::string& item) {
  list += (list.empty() ? "" : separator) + item;
}

void remove_last_item(ResultCells& cells, const char* column, const char* separator) {
  std::string& list = cells[column];
  const std::size_t end = list.rfind(separator);
  if (end == std::string::npos) {
    cells.erase(column);
  } else {
    list.erase(end);
  }
}

}  // namespace

std::string get_cell(const ResultCells& cells, const std::string& column) {
  const auto cell = cells.find(column);
  return cell == cells.end() ? "" : cell->second;
}

std::optional<double> get_number(const ResultCells& cells, const std::string& column) {
  return csv::parse_number(get_cell(cells, column), csv::DecimalMark::kPoint);
}

void add_flicker_finding(ResultCells& cells, const std::string& message) {
  append_item(cells[analysis::column::kFindings], " ", analysis::kFlickerKind);
  append_item(cells[analysis::column::kMessages], analysis::column::kListSeparator,
              std::string(analysis::kFlickerKind) + ": " + message);
}

void remove_flicker_finding(ResultCells& cells) {
  if (!get_cell(cells, analysis::column::kFindings).ends_with(analysis::kFlickerKind)) return;
  remove_last_item(cells, analysis::column::kFindings, " ");
  remove_last_item(cells, analysis::column::kMessages, analysis::column::kListSeparator);
}

}  // namespace pcqa::batch
