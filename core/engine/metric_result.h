#pragma once

#include <span>

#include "core/engine/assessment.h"
#include "core/engine/metric_plan.h"
#include "core/integrity/integrity_report.h"

namespace pcqa {

// Names the measured predictors of `channels` and, where a model fits them, scores them. Throws
// InputError if the model that the request named reads predictors that were not measured.
MetricResult make_result(const PlannedMetric& planned, Measurement measurement, Channels channels,
                         const ModelStore& models);

// Removes the score and everything derived from it, and records `reason`.
void withhold_score(MetricResult& result, const std::string& reason);

// The largest visible error that can affect one of `results` in apply_integrity_report.
double compute_max_relevant_error(std::span<const MetricResult> results);

// Puts the violations first among the findings, and applies the rules to the score, if there is
// one. Keeps the interval only where it is calibrated.
void apply_integrity_report(const IntegrityReport& report, MetricResult& result);

}  // namespace pcqa
