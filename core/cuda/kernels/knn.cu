#include <algorithm>
#include <bit>
#include <limits>

#include "core/cuda/kernels/knn.h"
#include "core/cuda/kernels/traversal.cuh"

namespace pcqa::gpu {
namespace {

constexpr float kUnbounded = std::numeric_limits<float>::infinity();

__device__ DistanceKey make_key(float squared_distance, std::uint32_t rank) {
  return DistanceKey{std::bit_cast<std::uint32_t>(squared_distance)} << 32 | rank;
}

// Sorts `keys[0, count)` with a bitonic network, in registers. The buffer has KeysPerLane keys for
// each lane. The first step of each merge compares mirrored elements, so all runs ascend.
template <int KeysPerLane>
__device__ __attribute__((noinline)) void sort_keys(DistanceKey* keys, std::uint32_t count) {
  constexpr int kLog2Capacity = std::countr_zero(KeysPerLane * kWarpSize);
  const std::uint32_t lane = get_lane();
  DistanceKey local[KeysPerLane];
  __syncwarp();
#pragma unroll
  for (int i = 0; i < KeysPerLane; ++i) {
    local[i] = i * kWarpSize + lane < count ? keys[i * kWarpSize + lane] : kNoKey;
  }
#pragma unroll
  for (int merge = 0; merge < kLog2Capacity; ++merge) {
#pragma unroll
    for (int step = merge; step >= 0; --step) {
      const int stride = 1 << step;
      const int partner_mask = step == merge ? 2 * stride - 1 : stride;
      if (stride < KeysPerLane) {
#pragma unroll
        for (int low = 0; low < KeysPerLane; ++low) {
          const int high = (low ^ partner_mask) % KeysPerLane;
          if (high < low) continue;
          const DistanceKey a = local[low];
          const DistanceKey b = local[high];
          local[low] = b < a ? b : a;
          local[high] = b < a ? a : b;
        }
      } else {
        DistanceKey other[KeysPerLane];
#pragma unroll
        for (int i = 0; i < KeysPerLane; ++i) {
          other[i] = __shfl_xor_sync(kAllLanes, local[(i ^ partner_mask) % KeysPerLane],
                                     partner_mask / KeysPerLane);
        }
        const bool keeps_larger = (lane & (stride / KeysPerLane)) != 0;
#pragma unroll
        for (int i = 0; i < KeysPerLane; ++i) {
          if ((other[i] < local[i]) != keeps_larger) local[i] = other[i];
        }
      }
    }
  }
  __syncwarp();
#pragma unroll
  for (int i = 0; i < KeysPerLane; ++i) keys[lane * KeysPerLane + i] = local[i];
  __syncwarp();
}

// Collects the keys up to `max_key`. When the buffer is full, it keeps the smallest `k` and lowers
// `max_key`. All members are equal in all lanes.
template <int KeysPerLane>
struct KnnCollector {
  DistanceKey* keys;  // In shared memory.
  std::uint32_t k;
  Vec3f query;
  DistanceKey max_key;
  std::uint32_t count;

  __device__ DistanceKey get_node_key(const BvhNode& node) const {
    return make_key(compute_squared_distance<float>(query, node), node.min_rank);
  }

  __device__ void add_points(const RankedPoint& point, bool is_valid) {
    const DistanceKey key =
        make_key(compute_squared_distance<float>(query, point.position), point.rank);
    const bool is_accepted = is_valid && key <= max_key;
    const std::uint32_t accepted = __ballot_sync(kAllLanes, is_accepted);
    const std::uint32_t accepted_count = __popc(accepted);
    if (count + accepted_count > KeysPerLane * kWarpSize) keep_nearest();
    if (is_accepted) keys[count + __popc(accepted & ((1U << get_lane()) - 1))] = key;
    count += accepted_count;
  }

  // `count` must be at least `k`.
  __device__ void keep_nearest() {
    sort_keys<KeysPerLane>(keys, count);
    count = k;
    max_key = keys[k - 1];
  }

  // `estimate` approximates the k-th squared distance, and affects only the speed.
  __device__ void search_query(const Bvh& bvh, const Vec3f& position, float estimate) {
    // On a surface the point count is proportional to the squared radius. The margin makes a
    // second attempt rare, and still lets the points fit in the buffer.
    constexpr float kMargin = 1.2F;
    query = position;
    float limit = kMargin * estimate;
    for (int attempt = 0;; ++attempt) {
      __syncwarp();  // Other lanes may still be using the buffer.
      count = 0;
      max_key = make_key(limit, 0xFFFF'FFFF);
      traverse_nearest_first(bvh, *this);
      if (count >= k) break;
      limit = attempt == 0 && 4 * count > k ? limit * kMargin * k / count : kUnbounded;
    }
    keep_nearest();
  }
};

template <int KeysPerLane>
void launch_knn_search(Job& job, const Bvh& bvh, const RankedPoint* queries,
                       std::uint32_t query_count, std::uint32_t k, std::uint32_t* ranks) {
  const std::uint32_t* const abort_flag = job.get_stream().abort_flag();
  launch_threads(job, get_search_thread_count(query_count), [=] __device__(std::uint32_t thread) {
    __shared__ DistanceKey buffers[kWarpsPerBlock][KeysPerLane * kWarpSize];
    KnnCollector<KeysPerLane> collector{buffers[threadIdx.x / kWarpSize], k, {}, 0, 0};
    float previous_distance = kUnbounded;
    for_each_warp_query(thread, query_count, abort_flag, [&](std::uint32_t index) {
      const RankedPoint query = queries[index];
      collector.search_query(bvh, query.position, previous_distance);
      previous_distance = std::bit_cast<float>(static_cast<std::uint32_t>(collector.max_key >> 32));
      for (std::uint32_t j = get_lane(); j < k; j += kWarpSize) {
        ranks[std::size_t{index} * k + j] = static_cast<std::uint32_t>(collector.keys[j]);
      }
    });
  });
}

}  // namespace

void find_nearest_neighbours(Job& job, const Bvh& bvh, const RankedPoint* queries,
                             std::uint32_t query_count, std::uint32_t k, std::uint32_t* ranks) {
  // The buffer must hold `k` keys and one more leaf.
  if (k + kWarpSize <= 2 * kWarpSize) {
    launch_knn_search<2>(job, bvh, queries, query_count, k, ranks);
  } else if (k + kWarpSize <= 4 * kWarpSize) {
    launch_knn_search<4>(job, bvh, queries, query_count, k, ranks);
  } else {
    launch_knn_search<16>(job, bvh, queries, query_count, k, ranks);
  }
}

}  // namespace pcqa::gpu
