#pragma once

#include <cstdint>

#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"

namespace pcqa::gpu {

// Enqueues an exact search. Row i of `ranks` receives the `k` nearest points to `queries[i]`,
// ordered by squared distance in float and then by rank. `k` is at most 256 and at most the point
// count. It is fastest for queries in Hilbert order.
void find_nearest_neighbours(Job& job, const Bvh& bvh, const RankedPoint* queries,
                             std::uint32_t query_count, std::uint32_t k, std::uint32_t* ranks);

}  // namespace pcqa::gpu
