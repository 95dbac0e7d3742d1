#include "client/output/metric_catalog.h"

#include <algorithm>

namespace pcqa::output {

const v1::MetricDescription* find_metric(const v1::DescribeResponse& server,
                                         const std::string& name) {
  const auto metric = std::ranges::find(server.metrics(), name, &v1::MetricDescription::name);
  return metric == server.metrics().end() ? nullptr : &*metric;
}

std::vector<std::string> list_selected_metrics(const v1::DescribeResponse& server,
                                               const v1::ScoreOptions& options) {
  std::vector<std::string> names(options.metrics().begin(), options.metrics().end());
  if (!names.empty()) return names;
  for (const std::string& model_name : options.models()) {
    const auto model = std::ranges::find(server.models(), model_name, &v1::ModelDescription::name);
    if (model != server.models().end() && !std::ranges::contains(names, model->metric())) {
      names.push_back(model->metric());
    }
  }
  // Describe lists the default metric first.
  if (names.empty() && server.metrics_size() > 0) names.push_back(server.metrics(0).name());
  return names;
}

const v1::Predictor* find_predictor(const v1::MetricResult& result, const std::string& name) {
  const auto predictor = std::ranges::find(result.predictors(), name, &v1::Predictor::name);
  return predictor == result.predictors().end() ? nullptr : &*predictor;
}

analysis::Measure make_score_measure(const v1::MetricDescription& metric) {
  return {.name = metric.name(), .label = metric.label(), .perfect_value = 5, .is_score = true};
}

analysis::Measure make_measure(const v1::PredictorDescription& predictor) {
  // The enumerators of core and of the protocol have equal values.
  analysis::Measure measure{predictor.name(), predictor.label(), predictor.unit(),
                            static_cast<Direction>(predictor.direction()),
                            static_cast<Attribute>(predictor.attribute())};
  if (predictor.has_perfect_value()) measure.perfect_value = predictor.perfect_value();
  return measure;
}

std::vector<analysis::Measure> list_measures(const v1::MetricDescription& metric) {
  std::vector<analysis::Measure> measures;
  if (metric.perceptual()) measures.push_back(make_score_measure(metric));
  for (const v1::PredictorDescription& predictor : metric.predictors()) {
    if (predictor.primary()) measures.push_back(make_measure(predictor));
  }
  return measures;
}

}  // namespace pcqa::output
