#pragma once

#include <memory>
#include <vector>

#include "core/engine/options.h"
#include "core/metrics/metric.h"
#include "core/model/model_store.h"

namespace pcqa {

// One metric of a request, ready to run.
struct PlannedMetric {
  const MetricInfo* info = nullptr;
  std::unique_ptr<Metric> metric;
  bool runs_on_backend = false;
  std::vector<const Model*> named_models{};  // Empty for the default.
  bool is_requested = true;                  // Otherwise it runs only to provide samples.
  bool provides_samples = false;             // For the error map and for per-point values.
};

using MetricPlan = std::vector<PlannedMetric>;

// Checks a request's names and values against the metrics and models. Throws InputError.
MetricPlan plan_metrics(const ScoreOptions& options, const ModelStore& models);

// Whether the request includes a metric that models score.
bool has_perceptual_metric(const MetricPlan& plan);

bool needs_cpu_index(const MetricPlan& plan);

// Throws InputError if `cloud` has too few distinct points. `role` names it in the message.
void check_point_count(const PlannedMetric& planned, const Cloud& cloud, std::string_view role);

// Throws InputError if `cloud` is too small for every metric, or for the per-point samples.
void check_point_count(const MetricPlan& plan, const Cloud& cloud, std::string_view role);

}  // namespace pcqa
