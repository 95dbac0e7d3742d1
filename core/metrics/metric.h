#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/base/finding.h"
#include "core/base/workers.h"
#include "core/metrics/metric_descriptor.h"
#include "core/metrics/prepared_cloud.h"

namespace pcqa {

// Receives one reference point's samples, one for each of the metric's predictors. Called once for
// each point, from several threads concurrently.
using SampleObserver = std::function<void(std::uint32_t rank, std::span<const float> samples)>;

// The input of one comparison. All metrics of a request receive the same prepared clouds.
struct MetricInput {
  PreparedCloud& reference;
  PreparedCloud& distorted;
  Channels channels;
  SampleObserver observer;  // May be empty.
  // Memory that the metric may keep, beyond estimate_memory_bytes, to reuse the reference's work
  // for later distorted clouds. 0 if none is expected. The values do not depend on it.
  std::uint64_t cache_budget_bytes = 0;
  // Whether keeping the reference's work, within estimate_memory_bytes, is likely to save time.
  bool expects_more_clouds = false;
};

struct Measurement {
  // One for each predictor of the metric. Those that `channels` excludes are ignored, and NaN
  // marks one that does not apply to these clouds.
  std::vector<double> values;
  Parameters parameters;  // The values used, in canonical form.
  std::vector<Finding> findings;
};

// A metric with its parameters, for one reference. It may cache what it derives from the reference
// for the next distorted cloud.
class Metric {
 public:
  virtual ~Metric() = default;

  // The minimum number of distinct points in each cloud.
  virtual std::size_t get_min_point_count() const = 0;

  // An upper bound in bytes on its memory use, excluding the two clouds and their indexes.
  virtual std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                              std::uint64_t distorted_points) const = 0;

  // Whether it needs the clouds as their files had them: in order, and with duplicates.
  virtual bool needs_file_order() const { return false; }

  // The largest `cache_budget_bytes` that it can use.
  virtual std::uint64_t estimate_cache_bytes(std::uint64_t /*reference_points*/) const { return 0; }

  // Frees what it keeps within `cache_budget_bytes`.
  virtual void release_cache() {}

  // `input.reference` is the same in every call. An InputError fails this metric alone.
  virtual Measurement measure(const MetricInput& input, const Workers& workers) = 0;

  // Whether measure_together() is faster than measure() on each cloud.
  virtual bool can_measure_together() const { return false; }

  // Equals measure() on each input. They have the same reference and channels, and no observer.
  virtual std::vector<Measurement> measure_together(std::span<const MetricInput> inputs,
                                                    const Workers& workers) {
    std::vector<Measurement> measurements;
    for (const MetricInput& input : inputs) measurements.push_back(measure(input, workers));
    return measurements;
  }
};

}  // namespace pcqa
