#include "tests/unit/cuda/metric_runner.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace pcqa::test {

std::shared_ptr<ComputeBackend> create_test_backend(gpu::DeviceOptions options) {
  return gpu::create_cuda_backend(0, options);
}

MetricRunner::MetricRunner(std::shared_ptr<ComputeBackend> backend, const std::string& metric,
                           const Cloud& reference, Parameters parameters)
    : backend_(std::move(backend)), reference_(prepare_cloud(reference, get_workers())) {
  const MetricInfo& info = get_metric(metric);
  for (const ParameterInfo& parameter : info.parameters) {
    parameters.emplace(parameter.name, parameter.default_value);
  }
  metric_ = backend_ ? backend_->create_metric(info, parameters) : info.create(parameters);
  if (!metric_) throw std::logic_error("the back end does not implement " + metric);
}

Measurement MetricRunner::measure_cloud(const Cloud& distorted, Channels channels,
                                        const SampleObserver& observer, const Workers& workers) {
  PreparedCloud prepared = prepare_cloud(distorted, workers);
  return metric_->measure({reference_, prepared, channels, observer}, workers);
}

PreparedCloud MetricRunner::prepare_cloud(const Cloud& cloud, const Workers& workers) const {
  if (!backend_) return {merge_duplicates(cloud, workers), SearchBackend::kSimd};
  DeviceMergedCloud merged = backend_->merge_duplicates(cloud, workers);
  PreparedCloud prepared(std::move(merged.cloud), SearchBackend::kSimd);
  prepared.device_copy() = std::move(merged.device_copy);
  return prepared;
}

void expect_cpu_measurement(const std::shared_ptr<ComputeBackend>& backend,
                            const std::string& metric, const Cloud& reference,
                            const Cloud& distorted, const Parameters& parameters,
                            Channels channels) {
  const Measurement actual =
      MetricRunner(backend, metric, reference, parameters).measure_cloud(distorted, channels);
  const Measurement expected =
      MetricRunner(nullptr, metric, reference, parameters).measure_cloud(distorted, channels);
  EXPECT_EQ(actual.parameters, expected.parameters);
  EXPECT_TRUE(
      std::ranges::equal(actual.findings, expected.findings, {}, &Finding::kind, &Finding::kind));
  ASSERT_EQ(actual.values.size(), expected.values.size());
  for (std::size_t i = 0; i < expected.values.size(); ++i) {
    const PredictorInfo& predictor = get_metric(metric).predictors[i];
    const double value = expected.values[i];
    if (!predictor.is_measured_for(channels) || actual.values[i] == value) continue;
    if (std::isnan(value) && std::isnan(actual.values[i])) continue;
    // The devices round float logarithms, cube roots and sums differently.
    EXPECT_NEAR(actual.values[i], value, 1e-5 * std::abs(value)) << metric << ' ' << predictor.name;
  }
}

}  // namespace pcqa::test
