#include "client/output/answer_table.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <utility>

#include "client/analysis/results_schema.h"
#include "client/csv/number.h"
#include "client/csv/writer.h"

namespace pcqa::output {
namespace {

enum Column : std::size_t {
  kStimulus,
  kReference,
  kDistorted,
  kMetric,
  kModel,
  kScore,
  kLow,
  kHigh,
  kFindings,
  kError,
  kFirstPredictor
};

bool is_numeric_column(std::size_t column) {
  return (column >= kScore && column <= kHigh) || column >= kFirstPredictor;
}

void fill_result_cells(const v1::MetricResult& result, const AnswerTable::Row& header,
                       AnswerTable::Row& row) {
  row[kMetric] = result.metric();
  row[kModel] = result.model();
  row[kError] = result.error();
  if (result.has_score()) row[kScore] = csv::format_number(result.score());
  if (result.has_low()) row[kLow] = csv::format_number(result.low());
  if (result.has_high()) row[kHigh] = csv::format_number(result.high());
  for (const v1::Finding& finding : result.findings()) {
    row[kFindings] += (row[kFindings].empty() ? "" : " ") + finding.kind();
  }
  for (const v1::Predictor& predictor : result.predictors()) {
    const auto column = std::find(header.begin() + kFirstPredictor, header.end(), predictor.name());
    if (column != header.end()) {
      row[column - header.begin()] = csv::format_number(predictor.value());
    }
  }
}

}  // namespace

AnswerTable::AnswerTable(std::vector<std::string> metrics)
    : metrics_(std::move(metrics)),
      header_{"stimulus", "reference", "distorted", "metric",   "model",
              "score",    "low",       "high",      "findings", "error"} {}

void AnswerTable::add_columns(const v1::Answer& answer) {
  for (const v1::MetricResult& result : answer.results()) {
    for (const v1::Predictor& predictor : result.predictors()) {
      if (std::count(header_.begin() + kFirstPredictor, header_.end(), predictor.name()) == 0) {
        header_.push_back(predictor.name());
      }
    }
  }
}

void AnswerTable::add_parameters_column() {
  header_.emplace_back(analysis::column::kParameters);
  has_parameters_column_ = true;
}

std::vector<AnswerTable::Row> AnswerTable::make_rows(const v1::Answer& answer) const {
  Row common(header_.size());
  common[kStimulus] = std::filesystem::path(answer.distorted()).filename();
  common[kReference] = answer.reference();
  common[kDistorted] = answer.distorted();
  common[kError] = answer.error().message();
  std::vector<Row> rows;
  if (answer.has_error()) {
    for (const std::string& metric : metrics_) rows.emplace_back(common)[kMetric] = metric;
  }
  for (const v1::MetricResult& result : answer.results()) {
    fill_result_cells(result, header_, rows.emplace_back(common));
    if (has_parameters_column_) rows.back().back() = format_parameters_cell(result);
  }
  return rows;
}

std::string AnswerTable::format_header() const {
  csv::RowWriter writer;
  for (const std::string& name : header_) writer.add_text(name);
  return writer.finish_row();
}

std::string AnswerTable::format_rows(const v1::Answer& answer) const {
  csv::RowWriter writer;
  std::string lines;
  for (const Row& row : make_rows(answer)) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      is_numeric_column(column) ? writer.add_cell(row[column]) : writer.add_text(row[column]);
    }
    lines += writer.finish_row();
  }
  return lines;
}

std::string format_parameters_cell(const v1::MetricResult& result) {
  const std::map<std::string, std::string> sorted(result.parameters().begin(),
                                                  result.parameters().end());
  return absl::StrJoin(sorted, analysis::column::kListSeparator, absl::PairFormatter(": "));
}

}  // namespace pcqa::output
