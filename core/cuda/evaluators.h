// The device-specific parts of the metrics. Each runs as one job.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/cuda/device.h"
#include "core/metrics/metric.h"
#include "core/metrics/psnr/options.h"

namespace pcqa::gpu {

// With `device` bound, it is a PointPca2Evaluator.
std::vector<double> evaluate_pointpca2(const std::shared_ptr<Device>& device,
                                       const MetricInput& input, std::size_t k,
                                       const CloudIndex* sample, const Workers& workers);

// With `device` bound, it is a PsnrEvaluator. `options` may differ from the defaults only in
// `mse_space`. Pairs with reflectance are compared on the CPU.
psnr::Comparison evaluate_psnr(const std::shared_ptr<Device>& device, const MetricInput& input,
                               const psnr::Options& options, const Workers& workers);

}  // namespace pcqa::gpu
