#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/batch/manifest.h"
#include "client/batch/result_cells.h"
#include "client/output/answer_table.h"

namespace pcqa::batch {

// Renames a column of the manifest whose name the results use.
inline constexpr const char* kPassthroughPrefix = "manifest_";

// The header and rows of one batch's results file.
class ResultsLayout {
 public:
  // `manifest` must outlive this. `manifest_name` is its path, seen from the results.
  ResultsLayout(const Manifest& manifest, std::string manifest_name,
                const v1::ScoreOptions& options, const v1::DescribeResponse& server);

  const std::string& manifest_name() const { return manifest_name_; }
  // Whether ResultCells can have this column, with these options or others.
  bool is_result_column(const std::string& column) const {
    return result_columns_.contains(column);
  }
  bool has_column(const std::string& name) const;

  // One for each metric.
  std::vector<ResultCells> extract_cells(const v1::Answer& answer) const;

  // Lines of CSV.
  std::string format_header() const;
  std::string format_row(const Job& job, const ResultCells& cells,
                         const std::string& fingerprint) const;

  // The inverse of format_row().
  ResultCells parse_row(const std::string& line) const;
  // Restores what gates test: the score, the predictors, the findings and any error.
  v1::MetricResult restore_result(const ResultCells& cells) const;

 private:
  const Manifest& manifest_;
  std::string manifest_name_;
  output::AnswerTable answers_;
  std::set<std::string> result_columns_;
  std::vector<std::string> predictor_columns_;
  std::map<std::string, std::string> measures_by_metric_;
  std::vector<std::string> passthrough_columns_;
  std::vector<std::string> columns_;
};

}  // namespace pcqa::batch
