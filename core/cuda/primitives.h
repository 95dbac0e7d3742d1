// Device-wide algorithms. core/cuda/driver implements them with CUB.
#pragma once

#include <cstdint>

#include "core/cuda/job.h"

namespace pcqa::gpu {

// A stable sort by the lowest `key_bits` bits of `keys`. It may replace both arrays' storage.
void sort_pairs(Job& job, DeviceArray<std::uint64_t>& keys, DeviceArray<std::uint32_t>& values,
                int key_bits);

// In place.
void compute_inclusive_sum(Job& job, DeviceArray<std::uint64_t>& values);

}  // namespace pcqa::gpu
