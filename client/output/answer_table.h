#pragma once

#include <string>
#include <vector>

#include "pcqa/v1/service.pb.h"

namespace pcqa::output {

// Lays answers out as a table with one row for each distorted cloud and metric. The columns are
// stimulus, reference, distorted, metric, model, score, low, high, findings, error, and then the
// predictors. `findings` holds their kinds, separated by spaces.
class AnswerTable {
 public:
  using Row = std::vector<std::string>;

  // A failed cloud gets a row for each of `metrics`.
  explicit AnswerTable(std::vector<std::string> metrics);

  // Adds a column for each predictor that has none yet.
  void add_columns(const v1::Answer& answer);

  // Adds a last column with each result's parameters. No column may be added after it.
  void add_parameters_column();

  const Row& header() const { return header_; }
  std::vector<Row> make_rows(const v1::Answer& answer) const;

  // The header and the rows as lines of CSV.
  std::string format_header() const;
  std::string format_rows(const v1::Answer& answer) const;

 private:
  std::vector<std::string> metrics_;
  Row header_;
  bool has_parameters_column_ = false;
};

// The `parameters` cell of a result: "k: 81 | peak: 1023".
std::string format_parameters_cell(const v1::MetricResult& result);

}  // namespace pcqa::output
