#pragma once

#include <string>
#include <vector>

#include "client/analysis/measure.h"
#include "pcqa/v1/service.pb.h"

// Queries on a server's metric descriptions. The client knows metrics only through these.
namespace pcqa::output {

// Null if the server has no metric of that name.
const v1::MetricDescription* find_metric(const v1::DescribeResponse& server,
                                         const std::string& name);

// The metrics for which `server` gives results under `options`.
std::vector<std::string> list_selected_metrics(const v1::DescribeResponse& server,
                                               const v1::ScoreOptions& options);

// Null if `result` has no predictor of that name.
const v1::Predictor* find_predictor(const v1::MetricResult& result, const std::string& name);

analysis::Measure make_score_measure(const v1::MetricDescription& metric);
analysis::Measure make_measure(const v1::PredictorDescription& predictor);

// The metric's score, if it has one, and its primary predictors.
std::vector<analysis::Measure> list_measures(const v1::MetricDescription& metric);

}  // namespace pcqa::output
