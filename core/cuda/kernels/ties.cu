#include <algorithm>
#include <bit>
#include <limits>

#include "core/cuda/kernels/ties.h"
#include "core/cuda/kernels/traversal.cuh"

namespace pcqa::gpu {
namespace {

static_assert(TieList::kCapacity < kWarpSize);

// Keeps the lowest ranks at the smallest distance in ascending order, one in each lane. Keys are
// the bits of squared distances in double.
struct TieCollector {
  static constexpr std::uint32_t kNoRank = 0xFFFF'FFFF;

  Vec3f query;
  DistanceKey max_key = std::bit_cast<DistanceKey>(std::numeric_limits<double>::infinity());
  std::uint32_t rank = kNoRank;

  __device__ DistanceKey get_node_key(const BvhNode& node) const {
    return std::bit_cast<DistanceKey>(compute_squared_distance<double>(query, node));
  }

  __device__ void add_points(const RankedPoint& point, bool is_valid) {
    const double distance = compute_squared_distance<double>(query, point.position);
    const DistanceKey key = is_valid ? std::bit_cast<DistanceKey>(distance) : kNoKey;
    const std::uint32_t high = __reduce_min_sync(kAllLanes, static_cast<std::uint32_t>(key >> 32));
    const std::uint32_t low =
        __reduce_min_sync(kAllLanes, static_cast<std::uint32_t>(key >> 32 == high ? key : kNoKey));
    if (const DistanceKey min_key = DistanceKey{high} << 32 | low; min_key < max_key) {
      max_key = min_key;
      rank = kNoRank;
    }
    for (std::uint32_t ties = __ballot_sync(kAllLanes, key == max_key); ties != 0;
         ties &= ties - 1) {
      insert_rank(__shfl_sync(kAllLanes, point.rank, __ffs(ties) - 1));
    }
  }

  __device__ void insert_rank(std::uint32_t new_rank) {
    const std::uint32_t previous = __shfl_sync(kAllLanes, rank, get_lane() + kWarpSize - 1);
    if (rank > new_rank) rank = get_lane() == 0 ? new_rank : std::max(previous, new_rank);
  }
};

}  // namespace

void find_ties(Job& job, const Bvh& target, const Bvh& queries, TieList* lists) {
  for (std::uint32_t first = 0; first < queries.point_count; first += job.chunk_size()) {
    const std::uint32_t count = std::min(job.chunk_size(), queries.point_count - first);
    const RankedPoint* const points = queries.points + first;
    const std::uint32_t* const abort_flag = job.get_stream().abort_flag();
    launch_threads(job, get_search_thread_count(count), [=] __device__(std::uint32_t thread) {
      for_each_warp_query(thread, count, abort_flag, [&](std::uint32_t index) {
        const RankedPoint query = points[index];
        TieCollector collector{query.position};
        traverse_nearest_first(target, collector);
        const bool is_tie =
            get_lane() < TieList::kCapacity && collector.rank != TieCollector::kNoRank;
        const std::uint32_t tie_count = __popc(__ballot_sync(kAllLanes, is_tie));
        TieList& list = lists[first + index];
        if (is_tie) list.ranks[get_lane()] = collector.rank;
        if (get_lane() == 0) list.count = tie_count;
      });
    });
    job.synchronize();
  }
}

}  // namespace pcqa::gpu
