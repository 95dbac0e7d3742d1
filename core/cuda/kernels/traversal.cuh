// The nearest-first traversal of a Bvh by one warp, for one query.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/cuda/kernels/warp.cuh"
#include "core/geometry/vec3.h"

namespace pcqa::gpu {

// An unsigned integer that increases with the distance from the query.
using DistanceKey = std::uint64_t;
inline constexpr DistanceKey kNoKey = ~DistanceKey{0};

// In precision T, with the CPU's order of operations, so that both find the same ties.
template <typename T>
__device__ T compute_squared_distance(const Vec3f& query, const Vec3f& position) {
  return squared_length(vec3_cast<T>(query) - vec3_cast<T>(position));
}

// Rounding is monotonic, so this is at most the distance to any point in the node.
template <typename T>
__device__ T compute_squared_distance(const Vec3f& query, const BvhNode& node) {
  return compute_squared_distance<T>(query, Vec3f{fminf(fmaxf(query.x, node.min.x), node.max.x),
                                                  fminf(fmaxf(query.y, node.min.y), node.max.y),
                                                  fminf(fmaxf(query.z, node.min.z), node.max.z)});
}

// Each step tests the 32 children of a node, one in each lane. `Collector` provides:
//   max_key                       the pruning bound, equal in all lanes; it may decrease
//   get_node_key(node)            a lower bound on the keys of the node's points
//   add_points(point, is_valid)   called by all lanes, each with one point of a leaf
template <typename Collector>
__device__ void traverse_nearest_first(const Bvh& bvh, Collector& collector) {
  constexpr std::uint32_t kNoChild = 0xFFFF'FFFF;
  const std::uint32_t lane = get_lane();
  int level = bvh.level_count - 1;
  std::uint32_t parent = 0;
  const auto load_child_key = [&] {
    const std::uint32_t index = bvh.level_offsets[level] + parent * kWarpSize + lane;
    if (index >= bvh.level_offsets[level + 1]) return kNoKey;
    const BvhNode node = bvh.nodes[index];
    return collector.get_node_key(node);
  };

  DistanceKey suspended_keys[Bvh::kMaxLevelCount];
  DistanceKey key = load_child_key();  // kNoKey once this lane's child has been visited.
  while (true) {
    const auto coarse_key = static_cast<std::uint32_t>(key >> 32) / kWarpSize * kWarpSize;
    const std::uint32_t candidate = key <= collector.max_key ? coarse_key | lane : kNoChild;
    const std::uint32_t nearest = __reduce_min_sync(kAllLanes, candidate);
    if (nearest == kNoChild) {
      if (++level == bvh.level_count) return;
      parent /= kWarpSize;
      key = suspended_keys[level];
      continue;
    }
    if (candidate == nearest) key = kNoKey;
    const std::uint32_t child = parent * kWarpSize + nearest % kWarpSize;
    if (level == 0) {
      const std::uint32_t index = child * kWarpSize + lane;
      const RankedPoint point = bvh.points[std::min(index, bvh.point_count - 1)];
      collector.add_points(point, index < bvh.point_count);
    } else {
      suspended_keys[level--] = key;
      parent = child;
      key = load_child_key();
    }
  }
}

// A warp searches consecutive queries, which touch the same cache lines.
inline constexpr std::uint32_t kQueriesPerWarp = 16;

constexpr std::uint32_t get_search_thread_count(std::uint32_t query_count) {
  return divide_rounding_up(query_count, kQueriesPerWarp) * kWarpSize;
}

// Calls `search(index)` in all lanes for each query of the warp of `thread`. On degenerate geometry
// one query can visit every leaf, so the abort flag is polled before each.
template <typename Search>
__device__ void for_each_warp_query(std::uint32_t thread, std::uint32_t query_count,
                                    const std::uint32_t* abort_flag, const Search& search) {
  const std::uint32_t begin = thread / kWarpSize * kQueriesPerWarp;
  const std::uint32_t end = std::min(begin + kQueriesPerWarp, query_count);
  for (std::uint32_t index = begin; index < end && !is_aborted(abort_flag); ++index) search(index);
}

}  // namespace pcqa::gpu
