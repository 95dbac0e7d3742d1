#pragma once

#include <driver_types.h>

namespace pcqa::gpu {

// Throws DeviceError, which names `operation`, unless `status` is cudaSuccess.
void check_status(cudaError_t status, const char* operation);

}  // namespace pcqa::gpu
