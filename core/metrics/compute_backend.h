#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

#include "core/cloud/deduplicate.h"
#include "core/metrics/metric.h"

namespace pcqa {

// The device or its driver failed. The input is not the cause, so another server may succeed.
class DeviceError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct DeviceStatistics {
  // The duration of all copies and kernels so far. Those of concurrent requests overlap, and each
  // counts in full.
  double busy_seconds = 0;
  std::uint64_t memory_budget_bytes = 0;
  std::uint64_t memory_reserved_bytes = 0;  // By running work and by cached clouds.
  std::uint64_t error_count = 0;
};

// A back end's copy of a cloud. Only that back end knows the type.
class DeviceCopy;

struct DeviceMergedCloud {
  MergedCloud cloud;
  // For PreparedCloud::device_copy, provided that `cloud` is not modified. May be null.
  std::shared_ptr<DeviceCopy> device_copy;
};

// A device that evaluates metrics on whole clouds. Threads may share it.
//
// merge_duplicates and the metrics wait until device memory is available. They throw LimitError if
// the clouds need more than the device's budget, Cancelled, and DeviceError.
class ComputeBackend {
 public:
  virtual ~ComputeBackend() = default;

  // Such as "cuda:0". Results state it.
  virtual std::string get_device_name() const = 0;

  // Like MetricInfo::create. Returns null if the device does not implement the metric with these
  // parameters; the CPU then evaluates it.
  virtual std::unique_ptr<Metric> create_metric(const MetricInfo& info,
                                                const Parameters& parameters) = 0;

  // False where a metric from create_metric delegates this input to the CPU.
  virtual bool evaluates_on_device(const MetricInfo& /*info*/, const MetricInput& /*input*/) const {
    return true;
  }

  // Gives the same cloud as pcqa::merge_duplicates.
  virtual DeviceMergedCloud merge_duplicates(Cloud cloud, const Workers& workers) = 0;

  // False from the first DeviceError on: CUDA recovers only in a new process. It does not block.
  virtual bool is_healthy() const = 0;

  virtual DeviceStatistics get_statistics() const = 0;
};

}  // namespace pcqa
