#pragma once

#include <cstdint>
#include <optional>

#include "core/engine/pending_cloud.h"
#include "core/engine/prepared_reference.h"

namespace pcqa {

struct PairEvaluation {
  const ScoreOptions& options;
  const ModelStore& models;
  const MetricPlan& plan;
  PreparedReference& reference;
  PendingCloud& distorted;
  std::optional<ErrorMapOptions> error_map;  // With the clouds' names.
  std::uint64_t cache_budget_bytes;          // Metrics take their parts in the order of the plan.
  bool expects_more_clouds;
};

// Adds a result for each requested metric, the error map and the per-point samples to the
// distorted cloud's assessment. A metric's InputError becomes its result's `error`; if every metric
// fails, the first is thrown.
void evaluate_pair(const PairEvaluation& pair, const Workers& workers);

}  // namespace pcqa
