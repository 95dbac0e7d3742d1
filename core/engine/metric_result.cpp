#include "core/engine/metric_result.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/error.h"
#include "core/model/evaluation.h"

namespace pcqa {
namespace {

// Five neighbourhoods of PointPCA2. Below it only a near copy has a score.
constexpr std::uint64_t kMinReferencePoints = 400;
// A near copy's largest visible error, and its most points for each reference point. Denser random
// points would come close to every reference point by chance.
constexpr double kMaxNearCopyError = 0.5;
constexpr std::uint64_t kMaxNearCopyDensity = 2;
// With `--sample n`, a score is within this / sqrt(n) of the exact one. The 90th percentile on 60
// sampled pairs of real scans was 1.2.
constexpr double kSamplingMargin = 1.5;

std::vector<PredictorResult> collect_predictors(const MetricInfo& info,
                                                const Measurement& measurement, Channels channels) {
  std::vector<PredictorResult> predictors;
  for (std::size_t i = 0; i < info.predictors.size(); ++i) {
    const PredictorInfo& predictor = info.predictors[i];
    if (!predictor.is_measured_for(channels) || std::isnan(measurement.values[i])) continue;
    predictors.push_back({predictor.name, predictor.meaning, measurement.values[i]});
  }
  return predictors;
}

// Why the model would misjudge predictors made with these parameters; empty if it would not.
std::string find_parameter_conflict(const ModelInfo& model, const MetricInfo& metric,
                                    const Parameters& used) {
  for (const ParameterInfo& parameter : metric.parameters) {
    if (!parameter.binds_model) continue;
    const std::string name(parameter.name);
    const auto recorded = model.parameters.find(name);
    const std::string_view trained =
        recorded == model.parameters.end() ? parameter.default_value : recorded->second;
    if (trained != used.at(name)) {
      return fmt::format("the model {} was trained with {} = {}, not {}", model.name, name, trained,
                         used.at(name));
    }
  }
  return {};
}

void apply_model(const Model& model, MetricResult& result) {
  std::vector<PredictorResult*> inputs;
  std::vector<double> values;
  for (const std::string& name : model.info().predictors) {
    const auto found = std::ranges::find(result.predictors, name, &PredictorResult::name);
    if (found == result.predictors.end()) {
      throw InputError(fmt::format("the model {} reads {}, which this comparison does not measure",
                                   model.info().name, name));
    }
    inputs.push_back(&*found);
    values.push_back(found->value);
  }
  const Explanation explanation = model.explain(values);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    inputs[i]->contribution = explanation.contributions[i];
  result.model = model.info().name;
  result.score = explanation.score;
  result.interval = explanation.interval;
  result.resolvable_difference = model.info().resolvable_difference;
  result.findings.insert(result.findings.end(), explanation.findings.begin(),
                         explanation.findings.end());
}

void add_sampling_uncertainty(std::uint64_t reference_point_count, MetricResult& result) {
  const auto sample = result.parameters.find("sample");
  // A perfect copy scores 5 with any sample.
  if (sample == result.parameters.end() || sample->second.empty() || result.score == kBestScore)
    return;
  const double variance =
      1 / std::stod(sample->second) - 1 / static_cast<double>(reference_point_count);
  const double margin = kSamplingMargin * std::sqrt(std::max(variance, 0.0));
  if (auto& interval = result.interval) {
    interval = {std::max(kWorstScore, interval->low - margin),
                std::min(kBestScore, interval->high + margin)};
  }
  if (result.resolvable_difference) *result.resolvable_difference += std::numbers::sqrt2 * margin;
}

bool is_near_copy(const IntegrityReport& report) {
  return report.visible_error <= kMaxNearCopyError &&
         report.distorted_point_count <= kMaxNearCopyDensity * report.reference_point_count;
}

const Model* select_model(const PlannedMetric& planned, Channels channels,
                          const ModelStore& models) {
  if (planned.named_models.empty()) return models.find_default(planned.info->name, channels);
  for (const Model* model : planned.named_models) {
    if (model->info().channels == channels) return model;
  }
  return planned.named_models.front();
}

}  // namespace

MetricResult make_result(const PlannedMetric& planned, Measurement measurement, Channels channels,
                         const ModelStore& models) {
  const MetricInfo& info = *planned.info;
  MetricResult result;
  result.metric = info.name;
  result.predictors = collect_predictors(info, measurement, channels);
  result.parameters = std::move(measurement.parameters);
  result.findings = std::move(measurement.findings);
  if (!info.perceptual) return result;

  const Model* model = select_model(planned, channels, models);
  result.no_score_reason = model == nullptr
                               ? "no built-in model reads these predictors alone"
                               : find_parameter_conflict(model->info(), info, result.parameters);
  if (result.no_score_reason.empty()) apply_model(*model, result);
  return result;
}

void withhold_score(MetricResult& result, const std::string& reason) {
  result.score = result.resolvable_difference = std::nullopt;
  result.interval.reset();
  result.rules_version.reset();
  result.model.clear();
  result.adjustments.clear();
  for (PredictorResult& predictor : result.predictors) predictor.contribution = 0;
  result.no_score_reason = reason;
}

double compute_max_relevant_error(std::span<const MetricResult> results) {
  double max_error = kMaxNearCopyError;
  for (const MetricResult& result : results)
    max_error = std::max(max_error, kBestScore - result.score.value_or(kBestScore));
  return max_error;
}

void apply_integrity_report(const IntegrityReport& report, MetricResult& result) {
  auto position = result.findings.begin();
  for (const IntegrityViolation& violation : report.violations)
    position = result.findings.insert(position, violation.finding) + 1;
  if (!result.score) return;
  if (report.reference_point_count < kMinReferencePoints && !is_near_copy(report)) {
    return withhold_score(
        result,
        fmt::format("the reference has {} distinct points, and a score needs {}: in a smaller "
                    "cloud each neighbourhood spans so much of it that random points fit too",
                    report.reference_point_count, kMinReferencePoints));
  }

  result.rules_version = kRulesVersion;
  result.adjustments = report.get_adjustments(*result.score);
  result.score = report.apply_rules(*result.score);
  // The uncertainty was calibrated on the model's own scores.
  if (!result.adjustments.empty()) result.interval.reset();
  if (!report.violations.empty()) result.resolvable_difference.reset();
  add_sampling_uncertainty(report.reference_point_count, result);
}

}  // namespace pcqa
