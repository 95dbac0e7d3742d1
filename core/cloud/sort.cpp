#include "core/cloud/sort.h"

#include <functional>
#include <memory>

#include "core/base/counting_sort.h"

namespace pcqa {
namespace {

constexpr std::size_t kInsertionSortLimit = 24;
constexpr std::size_t kMaxBuckets = 2048;  // More buckets would thrash the cache.

// Without branches, which voxel clouds would mispredict: their x and y are often equal.
bool is_position_less(PointVector a, PointVector b) {
  // Whether `a` is less on an axis before the first on which it is greater.
  return (to_axis_bits(a < b) & (to_axis_bits(a > b) - 1)) != 0;
}

// `sorted` may alias `points`.
void insertion_sort(std::span<const Point> points, Point* sorted) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    const PointVector point = to_point_vector(points[i]);
    std::size_t index = i;
    for (; index > 0 && is_position_less(point, to_point_vector(sorted[index - 1])); --index) {
      sorted[index] = sorted[index - 1];
    }
    store_point_vector(point, sorted[index]);
  }
}

// A range of the radix sort. Each pass moves it between `points` and `scratch`, and the last pass
// writes to `result`, which may alias one of the two.
struct SortRange {
  std::span<Point> points;
  Point* scratch;
  Point* result;

  SortRange get_subrange(std::size_t begin, std::size_t end) const {
    return {points.subspan(begin, end - begin), scratch + begin, result + begin};
  }
};

void sort_range(const SortRange& range, const Aabbf& bounds, const Workers& workers);

// Sorts within each of the buckets that `starts` delimits.
void sort_buckets(const SortRange& range, std::span<const std::uint32_t> starts,
                  const Workers& workers) {
  // Adjacent short buckets share one insertion sort, which moves no point out of its bucket.
  std::size_t short_begin = starts.front();
  const auto sort_short_buckets = [&](std::size_t end) {
    const SortRange run = range.get_subrange(short_begin, end);
    insertion_sort(run.points, run.result);
  };
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    if (starts[i + 1] - starts[i] <= kInsertionSortLimit) continue;
    sort_short_buckets(starts[i]);
    short_begin = starts[i + 1];
    const SortRange bucket = range.get_subrange(starts[i], starts[i + 1]);
    sort_range(bucket, compute_bounds<Point>(bucket.points, std::identity(), workers), workers);
  }
  sort_short_buckets(starts.back());
}

// MSD radix sort: divides the first axis with a non-zero extent into equal buckets. Each level
// shrinks that extent by the bucket count, so any distribution of floats needs few levels.
void sort_range(const SortRange& range, const Aabbf& bounds, const Workers& workers) {
  const std::size_t count = range.points.size();
  std::size_t axis = 0;
  while (axis < 3 && bounds.get_extent(axis) == 0) ++axis;
  if (axis == 3 || count <= kInsertionSortLimit) return insertion_sort(range.points, range.result);

  const std::size_t bucket_count = std::min(count, kMaxBuckets);
  const auto compute_buckets = [&](std::span<const Point> points, std::uint32_t* buckets) {
    const auto coordinate = kAxes[axis];
    const double low = bounds.min[axis];
    const double scale = (bucket_count - 0.5) / bounds.get_extent(axis);
    for (const Point& point : points)
      *buckets++ = static_cast<std::int32_t>((point.*coordinate - low) * scale);
  };
  // A short range is scattered to a buffer instead of `result`, which is not in the cache yet. Its
  // subranges then have another scratch, so the recursion holds one buffer at most.
  const bool is_short = count <= kMaxShortSortSize;
  const auto buffer = is_short && range.scratch == range.result
                          ? std::make_unique_for_overwrite<Point[]>(count)
                          : nullptr;
  const SortRange moved{
      {buffer ? buffer.get() : range.scratch, count}, range.points.data(), range.result};
  const auto starts =
      counting_sort<Point>(range.points, moved.points, bucket_count, compute_buckets, workers);
  if (is_short) return sort_buckets(moved, starts, workers);

  const auto get_size = [&](std::size_t i) { return starts[i + 1] - starts[i]; };
  workers.for_each_by_size(bucket_count, get_size, [&](std::size_t i) {
    sort_buckets(moved, std::span(starts).subspan(i, 2), workers);
  });
}

}  // namespace

void sort_by_position(std::span<Point> points, const Aabbf& bounds, const Workers& workers) {
  LargeArray<Point> scratch(points.size());
  sort_range({points, scratch.data(), points.data()}, bounds, workers);
}

}  // namespace pcqa
