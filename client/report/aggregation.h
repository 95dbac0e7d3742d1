#pragma once

#include "client/report/results.h"

namespace pcqa::report {

// Derives everything in `results` that no single input row gives: the encodes' means and rates,
// the order of encodes, frames and measures, each measure's rate basis, and the warnings.
void aggregate_results(Results& results, const ReadOptions& options);

}  // namespace pcqa::report
