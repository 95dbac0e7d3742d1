#pragma once

#include <memory>
#include <string_view>

#include "core/metrics/compute_backend.h"

namespace pcqa {

// `device` is "cpu", which gives null, "cuda" or "cuda:N". A device is compared with the CPU on a
// generated pair before it is returned.
//
// Throws InputError for any other name. Throws DeviceError if this build has no CUDA support, the
// machine has no such device or no driver, or the comparison fails.
std::shared_ptr<ComputeBackend> open_compute_backend(std::string_view device);

}  // namespace pcqa
