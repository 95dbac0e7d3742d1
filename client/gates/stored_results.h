#pragma once

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/analysis/measure.h"

namespace pcqa::gates {

// One row of a results file: one frame under one metric.
struct StoredResult {
  // Identifies the frame and metric across runs, whose files may lie in other directories.
  std::string key;
  // Identifies the manifest row, whose frames share `bits`.
  std::string manifest_row;
  std::string distorted;
  std::string frame;
  std::string metric;
  std::string error;
  std::optional<double> bits;
  // The measures of its metric, and those of their values that it has, by name.
  std::shared_ptr<const std::vector<analysis::Measure>> measures;
  std::map<std::string, double> values;
  std::set<std::string> finding_kinds;
  std::map<std::string, std::string> parameters;
  // The model, its digest and the version of the rules. Scores compare only if these are equal.
  std::string score_scale;
};

// Throws csv::CsvError.
std::vector<StoredResult> read_stored_results(const std::string& path);

}  // namespace pcqa::gates
