#include "client/report/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "client/report/curve.h"
#include "client/report/number_format.h"

namespace pcqa::report {
namespace {

SummaryTable make_bd_table(const Report& report, const BdTable& source, bool is_rate) {
  const Results& results = report.results;
  SummaryTable table{
      fmt::format("BD-{} of {} against {} ({})", is_rate ? "rate" : "quality",
                  results.codecs[source.codec], results.codecs[report.comparison.anchor],
                  is_rate ? "negative: fewer bits for the same quality"
                          : "the change in each measure at the same rate"),
      {{"Content"}}};
  for (const Measure& measure : results.measures) table.columns.push_back({measure.label, true});
  const auto add_row = [&](const BdRow& row) {
    std::vector<SummaryCell>& cells = table.rows.emplace_back(1, SummaryCell{row.content});
    for (std::size_t i = 0; i < row.cells.size(); ++i) {
      const BdValue& value = is_rate ? row.cells[i].rate : row.cells[i].quality;
      cells.push_back(
          {is_rate ? format_bd_rate(value) : format_bd_quality(value, results.measures[i]),
           value.note});
    }
  };
  for (const BdRow& row : source.rows) add_row(row);
  if (source.rows.size() > 1) add_row(source.mean);
  return table;
}

void erase_column(SummaryTable& table, std::size_t column) {
  table.columns.erase(table.columns.begin() + column);
  for (auto& row : table.rows) row.erase(row.begin() + column);
}

}  // namespace

std::vector<SummaryTable> make_bd_tables(const Report& report) {
  std::vector<SummaryTable> tables;
  for (const bool is_rate : {true, false}) {
    for (const BdTable& table : report.comparison.tables) {
      tables.push_back(make_bd_table(report, table, is_rate));
    }
  }
  return tables;
}

SummaryTable make_target_table(const Report& report) {
  const Measure& measure = *report.target->measure;
  SummaryTable table{
      fmt::format("Cheapest encode whose mean {} is at {} {}", measure.label,
                  measure.is_lower_better() ? "most" : "least", report.target->quality),
      {{"Content"},
       {"Codec"},
       {"Encode"},
       {measure.label, true},
       {"Rate", true},
       {"Bit rate", true},
       {"Interpolated rate", true},
       {"Interpolated bit rate", true},
       {"Remark"}}};
  bool has_bit_rate = false, has_remark = false;
  for (std::size_t i = 0; i < report.results.contents.size(); ++i) {
    const Content& content = report.results.contents[i];
    for (const TargetRow& row : report.target->rows[i]) {
      const Encode* encode = row.encode;
      const double rate = encode ? content.get_rate(*encode) : NAN;
      const auto format_bit_rate = [&](double value) {
        const double bit_rate =
            encode ? convert_to_megabits_per_second(value, content, *encode) : NAN;
        has_bit_rate |= !std::isnan(bit_rate);
        return format_megabits_per_second(bit_rate);
      };
      has_remark |= !row.remark.empty();
      table.rows.push_back({{content.name},
                            {report.results.codecs[row.codec]},
                            {row.is_reached ? encode->get_name() : "none"},
                            {format_quality(encode ? encode->get_mean(measure) : NAN, measure)},
                            {format_rate(rate, content)},
                            {format_bit_rate(rate)},
                            {format_rate(row.interpolated_rate, content)},
                            {format_bit_rate(row.interpolated_rate)},
                            {row.remark}});
    }
  }
  for (std::size_t column = table.columns.size(); column-- > 0;) {
    const std::string& heading = table.columns[column].heading;
    const bool is_bit_rate = heading == "Bit rate" || heading == "Interpolated bit rate";
    if ((is_bit_rate && !has_bit_rate) || (heading == "Remark" && !has_remark)) {
      erase_column(table, column);
    }
  }
  return table;
}

std::vector<std::string> describe_measures(const Results& results) {
  std::vector<std::string> sentences;
  for (const RateBasis basis : {kGeometryBits, kAttributeBits}) {
    std::vector<std::string> labels;
    for (const Measure& measure : results.measures) {
      if (measure.rate_basis == basis) labels.push_back(measure.label);
    }
    if (labels.empty()) continue;
    sentences.push_back(fmt::format("Set against the {} bits: {}.", kRateBasisNames[basis],
                                    fmt::join(labels, ", ")));
  }
  for (const Measure& measure : results.measures) {
    if (!measure.resolvable_difference) continue;
    sentences.push_back(
        fmt::format("Viewers agree nine times in ten on the order of two encodes of one content "
                    "whose {} scores differ by {:.2f}.",
                    measure.label, *measure.resolvable_difference));
  }
  return sentences;
}

std::vector<std::string> describe_parameters(const Results& results) {
  // The contents, by metric and parameters.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> groups;
  for (const Content& content : results.contents) {
    for (const auto& [metric, parameters] : content.parameters) {
      if (!parameters.empty())
        groups[{metric, format_settings(parameters)}].push_back(content.name);
    }
  }
  std::vector<std::string> sentences;
  for (const auto& [key, contents] : groups) {
    const bool is_general = contents.size() == results.contents.size();
    sentences.push_back(fmt::format(
        "Parameters of {}{}: {}.", key.first,
        is_general ? "" : fmt::format(" for {}", fmt::join(contents, ", ")), key.second));
  }
  return sentences;
}

}  // namespace pcqa::report
