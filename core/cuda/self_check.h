#pragma once

#include "core/metrics/compute_backend.h"

namespace pcqa::gpu {

// Merges and scores a small generated pair on `backend` and on the CPU, with each metric that
// `backend` implements. Throws DeviceError, which names the first difference.
void run_self_check(ComputeBackend& backend);

}  // namespace pcqa::gpu
