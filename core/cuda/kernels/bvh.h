#pragma once

#include <cstdint>

#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"

namespace pcqa::gpu {

// Builds `cloud.bvh` from `cloud.points`.
void build_bvh(Job& job, DeviceCloud& cloud);

// An upper bound on the device memory that build_bvh uses temporarily: the keys and indices twice,
// the segments and their bounds, and CUB's storage.
constexpr std::uint64_t estimate_bvh_workspace_bytes(std::uint64_t point_count) {
  return point_count * (2 * 12 + 8 + 24 + 2);
}

}  // namespace pcqa::gpu
