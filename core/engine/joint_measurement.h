// Measures several distorted clouds in one pass over the reference.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "core/engine/metric_plan.h"
#include "core/engine/pending_cloud.h"

namespace pcqa {

bool can_measure_jointly(const PlannedMetric& planned);

// Adds the metric's measurement, and an equal share of its time, to each cloud that has enough
// points for it.
void measure_jointly(const PlannedMetric& planned, PreparedCloud& reference,
                     std::span<const std::shared_ptr<PendingCloud>> clouds,
                     std::uint64_t cache_budget_bytes, const Workers& workers);

}  // namespace pcqa
