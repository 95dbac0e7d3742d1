#include "core/cuda/self_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <random>
#include <utility>

#include "core/metrics/metric_registry.h"

namespace pcqa::gpu {
namespace {

// A rough surface on a lattice, with duplicates. Its distances are inexact, so their rounding
// decides the neighbour order. It fills two levels of the Bvh.
Cloud generate_surface(unsigned seed) {
  constexpr int kPointCount = 1400;
  std::mt19937 random(seed);
  const auto draw_below = [&](unsigned limit) {
    return static_cast<std::uint8_t>(random() % limit);
  };
  Cloud cloud;
  cloud.has_colour = true;
  for (int i = 0; i < kPointCount; ++i) {
    const float x = draw_below(50);
    const float y = draw_below(30);
    const float z = std::round(x * y / 100) + static_cast<float>(draw_below(3));
    cloud.points.push_back(
        {0.1F * x, 0.1F * y, 0.1F * z, {draw_below(256), draw_below(256), draw_below(256), 0}});
  }
  return cloud;
}

PreparedCloud merge_and_compare(ComputeBackend& backend, const Cloud& cloud,
                                const Workers& workers) {
  DeviceMergedCloud actual = backend.merge_duplicates(cloud, workers);
  MergedCloud expected = merge_duplicates(cloud, workers);
  if (actual.cloud.points != expected.points) {
    throw DeviceError("the self-check failed: the merged points differ from the CPU's");
  }
  PreparedCloud prepared(std::move(expected), SearchBackend::kSimd);
  prepared.device_copy() = std::move(actual.device_copy);
  return prepared;
}

void compare_metric(ComputeBackend& backend, const MetricInfo& info, const MetricInput& input,
                    const Workers& workers) {
  // The devices differ only in the rounding of float logarithms and sums.
  constexpr double kTolerance = 1e-5;
  Parameters parameters;
  for (const ParameterInfo& parameter : info.parameters) {
    parameters.emplace(parameter.name, parameter.default_value);
  }
  const auto metric = backend.create_metric(info, parameters);
  if (!metric) return;
  const std::vector<double> actual = metric->measure(input, workers).values;
  const std::vector<double> expected = info.create(parameters)->measure(input, workers).values;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(expected[i])) continue;  // The predictor does not apply to this pair.
    if (!(std::abs(actual[i] - expected[i]) <= kTolerance * std::max(1.0, std::abs(expected[i])))) {
      throw DeviceError(fmt::format("the self-check failed: {} of {} is {}, and {} on the CPU",
                                    info.predictors[i].name, info.name, actual[i], expected[i]));
    }
  }
}

}  // namespace

void run_self_check(ComputeBackend& backend) {
  WorkerPool pool(1);
  const Workers workers(pool);
  PreparedCloud reference = merge_and_compare(backend, generate_surface(1), workers);
  PreparedCloud distorted = merge_and_compare(backend, generate_surface(2), workers);
  for (const MetricInfo* info : list_metrics()) {
    compare_metric(backend, *info, {reference, distorted, Channels::kAll, {}}, workers);
  }
}

}  // namespace pcqa::gpu
