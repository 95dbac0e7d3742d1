#include <algorithm>

#include "core/cuda/kernels/bounds.cuh"
#include "core/cuda/kernels/merge.h"
#include "core/cuda/primitives.h"

namespace pcqa::gpu {
namespace {

// Two counters in one word, so that one prefix sum numbers the positions and the duplicate groups.
constexpr std::uint64_t kOnePosition = 1;
constexpr std::uint64_t kOneGroup = std::uint64_t{1} << 32;

constexpr std::uint32_t get_position_count(std::uint64_t counters) { return counters % kOneGroup; }
constexpr std::uint32_t get_group_count(std::uint64_t counters) { return counters / kOneGroup; }

struct CloudProperties {
  AtomicBounds bounds;
  std::uint32_t has_integer_coordinates;
};

// The types are those of CUDA's atomics.
struct GroupSums {
  unsigned long long r, g, b;
  unsigned point_count;
  std::uint32_t rank;
};

// The input in (x, y, z) order.
struct SortedPoints {
  const Point* input;
  const std::uint32_t* order;
  std::uint32_t count;

  __device__ Point load_sorted_point(std::uint32_t i) const { return load_point(input, order[i]); }

  __device__ bool equals_previous(std::uint32_t i) const {
    return i > 0 && i < count &&
           get_position(load_sorted_point(i)) == get_position(load_sorted_point(i - 1));
  }
};

// Two stable radix sorts: by z, and then by x and y.
DeviceArray<std::uint32_t> sort_by_position(Job& job, const Point* input, std::uint32_t count) {
  auto key_array = job.allocate<std::uint64_t>(count);
  auto order_array = job.allocate<std::uint32_t>(count);
  std::uint64_t* keys = key_array.data();
  std::uint32_t* order = order_array.data();
  launch_threads(job, count, [=] __device__(std::uint32_t i) {
    keys[i] = encode_ordered(input[i].z);
    order[i] = i;
  });
  sort_pairs(job, key_array, order_array, 32);

  keys = key_array.data();
  order = order_array.data();
  launch_threads(job, count, [=] __device__(std::uint32_t i) {
    const Point point = load_point(input, order[i]);
    keys[i] = std::uint64_t{encode_ordered(point.x)} << 32 | encode_ordered(point.y);
  });
  sort_pairs(job, key_array, order_array, 64);
  return order_array;
}

void measure_properties(Job& job, const DeviceArray<Point>& input, MergedPoints& merged) {
  const auto count = static_cast<std::uint32_t>(input.size());
  const Point* const points = input.data();
  const auto storage = job.allocate_filled<CloudProperties>(1, AtomicBounds::kEmptyByte);
  CloudProperties* const properties = storage.data();
  launch_whole_warps(job, count, [=] __device__(std::uint32_t thread) {
    const Point point = load_point(points, std::min(thread, count - 1));
    extend_bounds(&properties->bounds, 0, point);
    const bool has_fraction =
        truncf(point.x) != point.x || truncf(point.y) != point.y || truncf(point.z) != point.z;
    if (has_fraction && properties->has_integer_coordinates != 0) {
      properties->has_integer_coordinates = 0;
    }
  });
  const CloudProperties result = job.download_value(properties);
  merged.bounds = {result.bounds.get_min(), result.bounds.get_max()};
  merged.has_integer_coordinates = result.has_integer_coordinates != 0;
}

// Element i counts the positions and the duplicate groups that start at or before sorted point i.
DeviceArray<std::uint64_t> count_positions(Job& job, const SortedPoints& sorted) {
  auto counter_array = job.allocate<std::uint64_t>(sorted.count);
  std::uint64_t* const counters = counter_array.data();
  launch_threads(job, sorted.count, [=] __device__(std::uint32_t i) {
    counters[i] = sorted.equals_previous(i)       ? 0
                  : sorted.equals_previous(i + 1) ? kOnePosition + kOneGroup
                                                  : kOnePosition;
  });
  compute_inclusive_sum(job, counter_array);
  return counter_array;
}

// Integer atomics give the same sums in any order, and spread a huge group over many threads.
void collapse_duplicates(Job& job, const SortedPoints& sorted, const std::uint64_t* counters,
                         MergedPoints& merged) {
  const auto sum_array = job.allocate_filled<GroupSums>(merged.duplicate_groups.size(), 0);
  GroupSums* const sums = sum_array.data();
  Point* const points = merged.points.data();
  std::uint32_t* const source_indices = merged.source_indices.data();
  launch_threads(job, sorted.count, [=] __device__(std::uint32_t i) {
    const Point point = sorted.load_sorted_point(i);
    const std::uint64_t increment = counters[i] - (i > 0 ? counters[i - 1] : 0);
    const std::uint32_t rank = get_position_count(counters[i]) - 1;
    if (increment != 0) {
      points[rank] = point;
      source_indices[rank] = sorted.order[i];
    }
    if (increment == kOnePosition) return;
    GroupSums& group = sums[get_group_count(counters[i]) - 1];
    if (increment != 0) group.rank = rank;
    atomicAdd(&group.r, point.colour.r);
    atomicAdd(&group.g, point.colour.g);
    atomicAdd(&group.b, point.colour.b);
    atomicAdd(&group.point_count, 1);
  });
  if (sum_array.empty()) return;

  DuplicateGroup* const groups = merged.duplicate_groups.data();
  launch_threads(job, sum_array.size(), [=] __device__(std::uint32_t i) {
    const auto [r, g, b, count, rank] = sums[i];
    points[rank].colour = compute_rounded_mean_colour({r, g, b}, count);
    groups[i] = {rank, count, compute_floored_mean_colour({r, g, b}, count)};
  });
}

}  // namespace

MergedPoints merge_points(Job& job, const DeviceArray<Point>& input) {
  const auto count = static_cast<std::uint32_t>(input.size());
  const auto order = sort_by_position(job, input.data(), count);
  const SortedPoints sorted{input.data(), order.data(), count};
  const auto counters = count_positions(job, sorted);
  const std::uint64_t totals = job.download_value(counters.data() + count - 1);

  MergedPoints merged{job.allocate<Point>(get_position_count(totals)),
                      job.allocate<std::uint32_t>(get_position_count(totals)),
                      job.allocate<DuplicateGroup>(get_group_count(totals)),
                      {},
                      false};
  collapse_duplicates(job, sorted, counters.data(), merged);
  measure_properties(job, merged.points, merged);
  return merged;
}

}  // namespace pcqa::gpu
