#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/gates/stored_results.h"
#include "client/gates/violation.h"

namespace pcqa::gates {

struct RegressionOptions {
  // Each is NAME=DELTA or NAME=PERCENT%. Without "NAME=", it applies to all scores.
  std::vector<std::string> tolerances;
  // The names to test: measures, "bits" and "findings". Empty for all.
  std::vector<std::string> measures;
};

struct RegressionReport {
  std::vector<Violation> violations;
  std::size_t compared_count = 0;   // Values.
  std::size_t unmatched_count = 0;  // Rows of the results that have no baseline.
};

// Tests that nothing in `baseline` is worse in `results`. Throws client::InputError for a malformed
// option, or a name that the baseline has no value for.
RegressionReport find_regressions(const std::vector<StoredResult>& results,
                                  const std::vector<StoredResult>& baseline,
                                  const RegressionOptions& options);

}  // namespace pcqa::gates
