#pragma once

#include <memory>
#include <string>

#include "core/cuda/cuda_backend.h"
#include "core/metrics/metric_registry.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {

// A back end whose chunks are so small that a few hundred points take several.
std::shared_ptr<ComputeBackend> create_test_backend(gpu::DeviceOptions options = {
                                                        .chunk_size = 200});

// Evaluates one metric against one reference, on `backend`, or on the CPU if that is null.
class MetricRunner {
 public:
  MetricRunner(std::shared_ptr<ComputeBackend> backend, const std::string& metric,
               const Cloud& reference, Parameters parameters = {});

  Measurement measure_cloud(const Cloud& distorted, Channels channels = Channels::kAll,
                            const SampleObserver& observer = {},
                            const Workers& workers = get_workers());

 private:
  PreparedCloud prepare_cloud(const Cloud& cloud, const Workers& workers) const;

  std::shared_ptr<ComputeBackend> backend_;
  std::unique_ptr<Metric> metric_;
  PreparedCloud reference_;
};

// Expects the same predictors, parameters and findings from `backend` as from the CPU.
void expect_cpu_measurement(const std::shared_ptr<ComputeBackend>& backend,
                            const std::string& metric, const Cloud& reference,
                            const Cloud& distorted, const Parameters& parameters = {},
                            Channels channels = Channels::kAll);

}  // namespace pcqa::test
