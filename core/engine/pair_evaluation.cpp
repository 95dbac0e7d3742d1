#include "core/engine/pair_evaluation.h"

#include <algorithm>
#include <exception>
#include <limits>
#include <utility>

#include "core/base/error.h"
#include "core/engine/input_annotations.h"
#include "core/engine/metric_result.h"
#include "core/engine/time_stage.h"
#include "core/error_map/error_map.h"
#include "core/metrics/compute_backend.h"
#include "core/metrics/metric_registry.h"

namespace pcqa {
namespace {

class PairEvaluator {
 public:
  PairEvaluator(const PairEvaluation& pair, const Workers& workers)
      : pair_(pair),
        assessment_(pair.distorted.assessment),
        workers_(workers),
        cache_bytes_left_(pair.cache_budget_bytes) {
    PreparedReference& reference = pair.reference;
    if (reference.viewing_grid) {
      resampled_.emplace(reference.viewing_grid->resample(pair.distorted.cloud.cloud(), workers),
                         *reference.resampled, workers);
    }
    if (resampled_ && needs_cpu_index(pair.plan)) {
      time_stage("index", assessment_.stages, [&] { return &get_viewed().get_index(workers); });
    }
    if (pair.error_map)
      map_.emplace(*pair.error_map, pair.distorted.channels,
                   reference.get_viewed().get_index(workers));
  }

  void run() {
    std::vector<MetricResult>& results = assessment_.results;
    std::vector<std::exception_ptr> errors;
    for (const PlannedMetric& planned : pair_.plan) {
      try {
        const MetricInput input = make_input(planned);
        Measurement measurement = get_measurement(planned, input);
        if (planned.is_requested)
          results.push_back(evaluate_model(planned, input, std::move(measurement)));
      } catch (const InputError& error) {
        if (planned.provides_samples) throw;
        errors.push_back(std::current_exception());
        results.emplace_back().metric = planned.info->name;
        results.back().error = error.what();
      }
    }
    if (errors.size() == results.size()) std::rethrow_exception(errors.front());
    // The rules follow all models, since the lowest score decides how much they must measure.
    for (MetricResult& result : results) {
      if (result.error.empty()) complete_result(result);
    }
    if (!map_) return;
    assessment_.error_map = time_stage("error_map", assessment_.stages, [&] {
      return map_->encode_file(get_viewed().get_index(workers_), workers_);
    });
  }

 private:
  PreparedCloud& get_viewed() { return resampled_ ? *resampled_ : pair_.distorted.cloud; }

  Measurement get_measurement(const PlannedMetric& planned, const MetricInput& input) {
    if (auto known = pair_.distorted.measurements.extract(planned.metric.get()))
      return std::move(known.mapped());
    return time_stage(planned.info->name, assessment_.stages,
                      [&] { return planned.metric->measure(input, workers_); });
  }

  MetricInput make_input(const PlannedMetric& planned) {
    const bool is_viewed = planned.info->perceptual;
    PreparedCloud& reference = is_viewed ? pair_.reference.get_viewed() : pair_.reference.original;
    PreparedCloud& distorted = is_viewed ? get_viewed() : pair_.distorted.cloud;
    const std::size_t point_count = reference.cloud().points.size();
    const std::uint64_t cache_bytes =
        std::min(cache_bytes_left_, planned.metric->estimate_cache_bytes(point_count));
    cache_bytes_left_ -= cache_bytes;
    check_point_count(planned, reference.cloud(), "reference");
    check_point_count(planned, distorted.cloud(), "distorted cloud");
    return {reference,
            distorted,
            pair_.distorted.channels,
            planned.provides_samples ? make_observer(*planned.info, point_count) : nullptr,
            cache_bytes,
            pair_.expects_more_clouds};
  }

  SampleObserver make_observer(const MetricInfo& info, std::size_t point_count) {
    SampleObserver for_map = map_ ? map_->make_observer() : nullptr;
    if (!pair_.options.keep_point_samples) return for_map;
    PointSamples& samples = assessment_.point_samples;
    samples.metric = info.name;
    samples.values.assign(point_count * info.predictors.size(),
                          std::numeric_limits<float>::quiet_NaN());
    return [&samples, for_map](std::uint32_t rank, std::span<const float> values) {
      std::ranges::copy(values, &samples.values[rank * values.size()]);
      if (for_map) for_map(rank, values);
    };
  }

  const IntegrityReport& get_integrity_report() {
    if (!report_) {
      report_ = time_stage("checks", assessment_.stages, [&] {
        return pair_.reference.checker->check_distorted(
            pair_.reference.get_viewed(), get_viewed(), pair_.options.channels,
            compute_max_relevant_error(assessment_.results), workers_);
      });
    }
    return *report_;
  }

  MetricResult evaluate_model(const PlannedMetric& planned, const MetricInput& input,
                              Measurement measurement) {
    MetricResult result = time_stage("model", assessment_.stages, [&] {
      return make_result(planned, std::move(measurement), pair_.distorted.channels, pair_.models);
    });
    const auto& backend = pair_.options.backend;
    if (planned.runs_on_backend && backend->evaluates_on_device(*planned.info, input))
      result.device = backend->get_device_name();
    return result;
  }

  void complete_result(MetricResult& result) {
    if (get_metric(result.metric).perceptual) {
      apply_integrity_report(get_integrity_report(), result);
      if (resampled_)
        result.parameters["viewing_resolution"] = std::to_string(pair_.options.viewing_resolution);
    }
    PreparedCloud& reference = pair_.reference.original;
    const InlierExtent& extent = reference.get_inlier_extent(workers_);
    if (extent.outlier_count > 0) result.findings.push_back(make_far_outliers_finding(extent));
    annotate_with_inputs(result, reference.cloud(), pair_.distorted.cloud.cloud(),
                         pair_.distorted.channels);
  }

  const PairEvaluation& pair_;
  Assessment& assessment_;
  const Workers& workers_;
  std::uint64_t cache_bytes_left_;
  std::optional<PreparedCloud> resampled_;  // The distorted cloud on the viewing grid.
  std::optional<ErrorMap> map_;
  std::optional<IntegrityReport> report_;
};

}  // namespace

void evaluate_pair(const PairEvaluation& pair, const Workers& workers) {
  PairEvaluator(pair, workers).run();
}

}  // namespace pcqa
