#include <algorithm>
#include <bit>

#include "core/cuda/kernels/bounds.cuh"
#include "core/cuda/kernels/bvh.h"
#include "core/cuda/primitives.h"

namespace pcqa::gpu {
namespace {

// Skilling's algorithm ("Programming the Hilbert curve", 2004). Coordinates have `bits` bits.
__device__ std::uint64_t compute_hilbert_index(std::uint32_t (&axes)[3], int bits) {
  for (std::uint32_t bit = 1U << (bits - 1); bit > 1; bit >>= 1) {
    for (std::uint32_t& axis : axes) {
      if ((axis & bit) != 0) {
        axes[0] ^= bit - 1;
      } else {
        const std::uint32_t difference = (axes[0] ^ axis) & (bit - 1);
        axes[0] ^= difference;
        axis ^= difference;
      }
    }
  }
  axes[1] ^= axes[0];
  axes[2] ^= axes[1];
  std::uint32_t inversion = 0;
  for (std::uint32_t bit = 1U << (bits - 1); bit > 1; bit >>= 1) {
    if ((axes[2] & bit) != 0) inversion ^= bit - 1;
  }
  std::uint64_t index = 0;
  for (int bit = bits - 1; bit >= 0; --bit) {
    std::uint32_t octant = 0;
    for (const std::uint32_t axis : axes) octant = octant << 1 | ((axis ^ inversion) >> bit & 1);
    index = index << 3 | octant;
  }
  return index;
}

// The Hilbert index of `point` in the cube around `bounds`. Double cannot overflow.
__device__ std::uint64_t compute_hilbert_key(const Point& point, const AtomicBounds& bounds,
                                             int bits) {
  const Vec3d min = vec3_cast<double>(bounds.get_min());
  const Vec3d extent = vec3_cast<double>(bounds.get_max()) - min;
  const double side = std::max(extent.x, std::max(extent.y, extent.z));
  const double scale = side > 0 ? ((1 << bits) - 0.5) / side : 0;
  const auto cell =
      vec3_cast<std::uint32_t>(scale * (vec3_cast<double>(get_position(point)) - min));
  std::uint32_t axes[3] = {cell.x, cell.y, cell.z};
  return compute_hilbert_index(axes, bits);
}

// Sorts each segment of `ranks` along a Hilbert curve in its own bounds, and returns the keys.
// `segments` has the segment number of each element, or is null for a single segment.
DeviceArray<std::uint64_t> sort_segments(Job& job, const Point* points,
                                         const std::uint64_t* segments,
                                         DeviceArray<std::uint32_t>& rank_array) {
  const auto count = static_cast<std::uint32_t>(rank_array.size());
  const std::uint32_t segment_count = segments == nullptr ? 1 : count;
  const int bits = segments == nullptr ? 13 : 11;  // Five radix passes, or at most 64 bits.
  const auto bounds_array =
      job.allocate_filled<AtomicBounds>(segment_count, AtomicBounds::kEmptyByte);
  auto key_array = job.allocate<std::uint64_t>(count);
  AtomicBounds* const bounds = bounds_array.data();
  std::uint64_t* const keys = key_array.data();
  const std::uint32_t* const ranks = rank_array.data();

  launch_whole_warps(job, count, [=] __device__(std::uint32_t thread) {
    const std::uint32_t i = std::min(thread, count - 1);
    extend_bounds(bounds, segments == nullptr ? 0 : segments[i], load_point(points, ranks[i]));
  });
  launch_threads(job, count, [=] __device__(std::uint32_t i) {
    const std::uint64_t segment = segments == nullptr ? 0 : segments[i];
    keys[i] = segment << (3 * bits) |
              compute_hilbert_key(load_point(points, ranks[i]), bounds[segment], bits);
  });
  sort_pairs(job, key_array, rank_array, 3 * bits + std::bit_width(segment_count - 1));
  return key_array;
}

// Sets `starts[i]` to 1 where the key changes. Returns whether some key fills half of a leaf.
bool mark_segment_starts(Job& job, const DeviceArray<std::uint64_t>& key_array,
                         std::uint64_t* starts) {
  constexpr std::uint32_t kMaxRunLength = kWarpSize / 2;
  const auto flag = job.allocate_filled<std::uint32_t>(1, 0);
  std::uint32_t* const has_long_run = flag.data();
  const std::uint64_t* const keys = key_array.data();
  launch_threads(job, key_array.size(), [=] __device__(std::uint32_t i) {
    starts[i] = i > 0 && keys[i] != keys[i - 1] ? 1 : 0;
    if (i >= kMaxRunLength && keys[i] == keys[i - kMaxRunLength]) *has_long_run = 1;
  });
  return job.download_value(has_long_run) != 0;
}

// A far outlier or a dense cluster puts many points in one cell of the curve. Each further round
// sorts the cells in their own bounds. The order affects only the speed of searches.
DeviceArray<std::uint32_t> compute_hilbert_order(Job& job, const Point* points,
                                                 std::uint32_t count) {
  constexpr int kMaxRounds = 8;
  auto rank_array = job.allocate<std::uint32_t>(count);
  std::uint32_t* const ranks = rank_array.data();
  launch_threads(job, count, [=] __device__(std::uint32_t i) { ranks[i] = i; });
  auto segments = job.allocate<std::uint64_t>(count);
  for (int round = 0; round < kMaxRounds; ++round) {
    const auto keys =
        sort_segments(job, points, round == 0 ? nullptr : segments.data(), rank_array);
    if (!mark_segment_starts(job, keys, segments.data())) break;
    compute_inclusive_sum(job, segments);
  }
  return rank_array;
}

// Stores the union of the warp's nodes as the parent of child `thread`.
__device__ void store_parent(const BvhNode& child, std::uint32_t thread, BvhNode* parents) {
  const BvhNode parent = reduce_warp(child, [](const BvhNode& a, const BvhNode& b) {
    return BvhNode{
        {std::min(a.min.x, b.min.x), std::min(a.min.y, b.min.y), std::min(a.min.z, b.min.z)},
        std::min(a.min_rank, b.min_rank),
        {std::max(a.max.x, b.max.x), std::max(a.max.y, b.max.y), std::max(a.max.z, b.max.z)},
        0};
  });
  if (get_lane() == 0) parents[thread / kWarpSize] = parent;
}

}  // namespace

void build_bvh(Job& job, DeviceCloud& cloud) {
  const auto count = static_cast<std::uint32_t>(cloud.points.size());
  const Point* const points = cloud.points.data();
  const auto rank_array = compute_hilbert_order(job, points, count);

  Bvh bvh{};
  bvh.point_count = count;
  std::uint32_t node_count = count;
  do {
    node_count = divide_rounding_up(node_count, kWarpSize);
    bvh.level_offsets[bvh.level_count + 1] = bvh.level_offsets[bvh.level_count] + node_count;
    ++bvh.level_count;
  } while (node_count > kWarpSize);
  cloud.bvh_points = job.allocate<RankedPoint>(count);
  cloud.bvh_nodes = job.allocate<BvhNode>(bvh.level_offsets[bvh.level_count]);

  const std::uint32_t* const ranks = rank_array.data();
  RankedPoint* const ordered_points = cloud.bvh_points.data();
  BvhNode* const nodes = cloud.bvh_nodes.data();
  launch_whole_warps(job, count, [=] __device__(std::uint32_t thread) {
    const std::uint32_t rank = ranks[std::min(thread, count - 1)];
    const Vec3f position = get_position(load_point(points, rank));
    if (thread < count) ordered_points[thread] = {position, rank};
    store_parent({position, rank, position, 0}, thread, nodes);
  });
  for (int level = 1; level < bvh.level_count; ++level) {
    const BvhNode* const children = nodes + bvh.level_offsets[level - 1];
    BvhNode* const parents = nodes + bvh.level_offsets[level];
    const auto child_count = static_cast<std::uint32_t>(parents - children);
    launch_whole_warps(job, child_count, [=] __device__(std::uint32_t thread) {
      store_parent(children[std::min(thread, child_count - 1)], thread, parents);
    });
  }
  bvh.points = ordered_points;
  bvh.nodes = nodes;
  cloud.bvh = bvh;
}

}  // namespace pcqa::gpu
