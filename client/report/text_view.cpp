#include "client/report/text_view.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/report/summary.h"

namespace pcqa::report {
namespace {

// A numeric column of a BD table is followed by room for a note's number.
void append_table(const SummaryTable& table, bool has_notes, std::vector<std::string>& lines) {
  constexpr std::size_t kMaxColumnWidth = 100, kMinBdColumnWidth = 9;
  std::vector<SummaryCell> header;
  std::vector<std::size_t> widths;
  for (const SummaryColumn& column : table.columns) {
    std::size_t width =
        std::max(column.heading.size(), has_notes && column.is_numeric ? kMinBdColumnWidth : 0);
    for (const auto& row : table.rows) width = std::max(width, row[widths.size()].text.size());
    widths.push_back(std::min(width, kMaxColumnWidth));
    header.push_back({column.heading});
  }
  const auto append_row = [&](const std::vector<SummaryCell>& cells) {
    std::string line;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const auto& [text, note] = cells[i];
      const bool is_numeric = table.columns[i].is_numeric;
      line += is_numeric ? fmt::format("{:>{}} ", text, widths[i])
                         : fmt::format("{:{}} ", text, widths[i]);
      if (!has_notes) line += ' ';
      if (has_notes && is_numeric)
        line += fmt::format("{:3} ", note ? fmt::format("[{}]", note) : "");
    }
    lines.push_back(line.erase(line.find_last_not_of(' ') + 1));
  };
  if (!lines.empty()) lines.emplace_back();
  lines.push_back(table.title);
  append_row(header);
  for (const auto& row : table.rows) append_row(row);
}

}  // namespace

std::vector<std::string> format_text_lines(const Report& report) {
  std::vector<std::string> lines;
  for (const SummaryTable& table : make_bd_tables(report)) append_table(table, true, lines);
  if (lines.empty() && !report.target) return {kNothingToCompare};
  if (report.target) append_table(make_target_table(report), false, lines);

  std::vector<std::string> footer;
  for (const std::string& note : report.comparison.notes) {
    footer.push_back(fmt::format("[{}] {}", footer.size() + 1, note));
  }
  footer.append_range(describe_measures(report.results));
  footer.append_range(describe_parameters(report.results));
  if (!footer.empty()) lines.emplace_back();
  lines.append_range(footer);
  return lines;
}

}  // namespace pcqa::report
