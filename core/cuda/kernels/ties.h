#pragma once

#include <cstdint>
#include <span>

#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"

namespace pcqa::gpu {

// The points at the smallest distance, in double, from a query: the first kCapacity by rank.
struct alignas(16) TieList {
  static constexpr std::uint32_t kCapacity = 30;

  std::uint32_t count;
  std::uint32_t ranks[kCapacity];

  constexpr std::span<const std::uint32_t> get_ranks() const { return {ranks, count}; }
};

// Element i of `lists` receives the ties in `target` of `queries.points[i]`.
void find_ties(Job& job, const Bvh& target, const Bvh& queries, TieList* lists);

}  // namespace pcqa::gpu
