#include "server/translation/results.h"

#include <algorithm>

#include "core/metrics/metric_registry.h"

namespace pcqa::translation {
namespace {

void append_components(google::protobuf::RepeatedField<double>* field, const Vec3d& vector) {
  field->Add(vector.begin(), vector.end());
}

void fill_message(v1::CloudCounts& message, const CloudCounts& counts) {
  message.set_points(counts.points);
  message.set_dropped(counts.dropped);
  message.set_duplicates(counts.duplicates);
  append_components(message.mutable_last_point(), counts.last_point);
  if (counts.mean_rgb) append_components(message.mutable_mean_rgb(), *counts.mean_rgb);
}

void fill_message(v1::Predictor& message, const PredictorResult& predictor,
                  const MetricInfo& metric) {
  const PredictorInfo& info =
      *std::ranges::find(metric.predictors, predictor.name, &PredictorInfo::name);
  message.set_name(std::string(predictor.name));
  message.set_value(predictor.value);
  message.set_contribution(predictor.contribution);
  message.set_meaning(std::string(predictor.meaning));
  message.set_attribute(static_cast<v1::PredictorDescription::Attribute>(info.attribute));
  message.set_primary(info.is_primary);
  message.set_unit(std::string(info.unit));
}

void fill_message(v1::Adjustment& message, const Adjustment& adjustment) {
  message.set_name(adjustment.name);
  message.set_contribution(adjustment.contribution);
}

void fill_message(v1::Finding& message, const Finding& finding) {
  message.set_kind(finding.kind);
  message.set_message(finding.message);
  if (!finding.location) return;
  append_components(message.mutable_location()->mutable_centre(), finding.location->centre);
  message.mutable_location()->set_radius(finding.location->radius);
}

void fill_message(v1::MetricResult& message, const MetricResult& result, const ModelStore& models) {
  message.set_metric(std::string(result.metric));
  if (result.score) message.set_score(*result.score);
  if (result.interval) {
    message.set_low(result.interval->low);
    message.set_high(result.interval->high);
  }
  if (result.resolvable_difference)
    message.set_resolvable_difference(*result.resolvable_difference);
  if (result.rules_version) message.set_rules_version(*result.rules_version);
  message.set_model(result.model);
  if (!result.model.empty()) message.set_model_digest(models.get_model(result.model).info().digest);
  const MetricInfo& metric = get_metric(result.metric);
  for (const auto& predictor : result.predictors)
    fill_message(*message.add_predictors(), predictor, metric);
  for (const auto& adjustment : result.adjustments)
    fill_message(*message.add_adjustments(), adjustment);
  for (const auto& finding : result.findings) fill_message(*message.add_findings(), finding);
  message.mutable_parameters()->insert(result.parameters.begin(), result.parameters.end());
  message.set_no_score_reason(result.no_score_reason);
  if (!result.error.empty()) message.set_error(result.error);
  message.set_device(result.device);
  message.set_server_version(PCQA_VERSION);
}

}  // namespace

void fill_message(v1::Answer& message, const Assessment& assessment, const ModelStore& models) {
  for (const MetricResult& result : assessment.results)
    fill_message(*message.add_results(), result, models);
  fill_message(*message.mutable_reference_counts(), assessment.reference);
  fill_message(*message.mutable_distorted_counts(), assessment.distorted);
  if (assessment.normals) fill_message(*message.mutable_normals_counts(), *assessment.normals);
}

void fill_message(v1::InspectResponse& message, const CloudSummary& summary) {
  message.set_format(summary.header.format);
  message.set_points(summary.points);
  message.set_dropped(summary.dropped);
  append_components(message.mutable_min(), summary.min);
  append_components(message.mutable_max(), summary.max);
  if (summary.mean_rgb) append_components(message.mutable_mean_rgb(), *summary.mean_rgb);
  if (summary.colour_range) message.set_colour_range(*summary.colour_range);
  if (summary.mean_reflectance) message.set_mean_reflectance(*summary.mean_reflectance);
  for (const Finding& finding : summary.findings) fill_message(*message.add_findings(), finding);
  message.set_peak(summary.peak);
  message.set_has_normals(summary.header.has_normals);
}

}  // namespace pcqa::translation
