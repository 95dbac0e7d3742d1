#pragma once

#include <memory>

#include "core/cuda/device.h"
#include "core/metrics/compute_backend.h"

namespace pcqa::gpu {

// Throws DeviceError. It does not run the self-check.
std::shared_ptr<ComputeBackend> create_cuda_backend(int ordinal, const DeviceOptions& options = {});

}  // namespace pcqa::gpu
