#include "core/cloud/deduplicate.h"

#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <numeric>
#include <utility>

#include "core/cloud/colour.h"
#include "core/cloud/sort.h"

namespace pcqa {
namespace {

constexpr std::size_t kMergeStep = 1UZ << 16;

bool has_same_position(const Point& a, const Point& b) {
  return is_true_on_all_axes(to_point_vector(a) == to_point_vector(b));
}

// True on each axis whose coordinate is an integer.
PointMask test_integers(const Point& point) {
  const PointVector limit = PointVector() + (1 << 23);  // All larger floats are integers.
  const PointVector small = elementwise_max(elementwise_min(to_point_vector(point), limit), -limit);
  return small == __builtin_convertvector(__builtin_convertvector(small, PointMask), PointVector);
}

// Reorders `values`, if there are any, so that element i is the former element `indices[i]`.
template <typename T>
void gather_values(LargeArray<T>& values, std::span<const std::uint32_t> indices,
                   const Workers& workers) {
  LargeArray<T> gathered(values.size());
  workers.for_each_range(values.size(), kMergeStep, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) gathered[i] = values[indices[i]];
  });
  values = std::move(gathered);
}

// The inverse of gather_values.
template <typename T>
LargeArray<T> scatter_values(std::span<const T> values, std::span<const std::uint32_t> indices) {
  LargeArray<T> scattered(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) scattered[indices[i]] = values[i];
  return scattered;
}

// Sorts the points, and returns the file index of each. The sort moves 16-byte points only, so each
// carries its index in its colour field.
LargeArray<std::uint32_t> sort_with_file_indices(MergedCloud& cloud, const Workers& workers) {
  const std::size_t count = cloud.points.size();
  LargeArray<Colour> colours(count);
  workers.for_each_range(count, kMergeStep, [&](std::size_t begin, std::size_t end) {
    for (auto i = static_cast<std::uint32_t>(begin); i < end; ++i) {
      colours[i] = std::exchange(cloud.points[i].colour, std::bit_cast<Colour>(i));
    }
  });
  sort_by_position(cloud.points, cloud.bounds, workers);
  LargeArray<std::uint32_t> file_indices(count);
  workers.for_each_range(count, kMergeStep, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      file_indices[i] = std::bit_cast<std::uint32_t>(cloud.points[i].colour);
      cloud.points[i].colour = colours[file_indices[i]];
    }
  });
  return file_indices;
}

void count_duplicates_and_detect_integers(MergedCloud& cloud, const Workers& workers) {
  std::atomic<std::uint64_t> duplicates = 0;
  std::atomic<bool> has_integer_coordinates = true;
  const std::span<const Point> points = cloud.points;
  workers.for_each_range(points.size(), kMergeStep, [&](std::size_t begin, std::size_t end) {
    std::uint64_t repeats = 0;
    PointMask is_integer = test_integers(points[begin]);
    for (std::size_t i = std::max<std::size_t>(begin, 1); i < end; ++i) {
      repeats += has_same_position(points[i - 1], points[i]) ? 1 : 0;
      is_integer &= test_integers(points[i]);
    }
    duplicates += repeats;
    if (!is_true_on_all_axes(is_integer)) has_integer_coordinates = false;
  });
  cloud.duplicates = duplicates;
  cloud.has_integer_coordinates = has_integer_coordinates;
}

Vec3<std::uint64_t> sum_colours(std::span<const Point> points) {
  Vec3<std::uint64_t> sum{};
  for (const Point& point : points) {
    sum = sum + Vec3<std::uint64_t>{point.colour.r, point.colour.g, point.colour.b};
  }
  return sum;
}

float compute_mean_reflectance(std::span<const float> values, bool is_integer) {
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
  return static_cast<float>(is_integer ? std::floor(mean) : mean);
}

void collapse_duplicates(MergedCloud& cloud, FileOrder file_order, const Workers& workers) {
  const std::span<Point> points = cloud.points;
  const std::span<float> reflectance = cloud.reflectance;
  const std::size_t distinct_count = points.size() - cloud.duplicates;
  if (file_order == FileOrder::kKeep) {
    cloud.unmerged = {
        .points = cloud.points, .normals = cloud.normals, .reflectance = cloud.reflectance};
    cloud.unmerged_offsets.assign(distinct_count + 1, points.size());
  }
  cloud.duplicate_groups.reserve(std::min<std::size_t>(cloud.duplicates, distinct_count));
  std::uint32_t rank = 0;
  for (std::size_t begin = 0, end = 0; begin < points.size(); begin = end, ++rank) {
    for (++end; end < points.size() && has_same_position(points[begin], points[end]);) ++end;
    if (begin / kMergeStep != end / kMergeStep) workers.check_cancelled();
    const auto count = static_cast<std::uint32_t>(end - begin);
    Point merged = points[begin];
    if (count > 1) {
      const auto sum = sum_colours(points.subspan(begin, count));
      merged.colour = compute_rounded_mean_colour(sum, count);
      cloud.duplicate_groups.push_back({rank, count, compute_floored_mean_colour(sum, count)});
    }
    points[rank] = merged;
    if (!cloud.normals.empty()) cloud.normals[rank] = cloud.normals[begin];
    if (!reflectance.empty()) {
      reflectance[rank] = compute_mean_reflectance(reflectance.subspan(begin, count),
                                                   cloud.has_integer_reflectance);
    }
    if (file_order == FileOrder::kKeep) cloud.unmerged_offsets[rank] = begin;
  }
  cloud.points.resize(distinct_count);
  if (!cloud.normals.empty()) cloud.normals.resize(distinct_count);
  if (!reflectance.empty()) cloud.reflectance.resize(distinct_count);
}

}  // namespace

bool all_coordinates_are_integers(std::span<const Point> points) {
  PointMask is_integer = ~PointMask();
  for (const Point& point : points) is_integer &= test_integers(point);
  return is_true_on_all_axes(is_integer);
}

MergedCloud merge_duplicates(Cloud cloud, const Workers& workers, FileOrder file_order) {
  MergedCloud merged{std::move(cloud)};
  merged.bounds = compute_bounds<Point>(merged.points, std::identity(), workers);
  if (file_order == FileOrder::kDiscard && merged.normals.empty() && merged.reflectance.empty()) {
    sort_by_position(merged.points, merged.bounds, workers);
  } else {
    LargeArray<std::uint32_t> file_indices = sort_with_file_indices(merged, workers);
    gather_values(merged.normals, file_indices, workers);
    gather_values(merged.reflectance, file_indices, workers);
    if (file_order == FileOrder::kKeep) merged.file_indices = std::move(file_indices);
  }
  count_duplicates_and_detect_integers(merged, workers);
  if (merged.duplicates > 0) collapse_duplicates(merged, file_order, workers);
  return merged;
}

Cloud restore_file_order(MergedCloud cloud) {
  const SortedPoints sorted = get_unmerged_points(cloud);
  cloud.points = scatter_values(sorted.points, cloud.file_indices);
  cloud.normals = scatter_values(sorted.normals, cloud.file_indices);
  cloud.reflectance = scatter_values(sorted.reflectance, cloud.file_indices);
  return static_cast<Cloud&&>(cloud);
}

LargeArray<Point> copy_with_floored_colours(const MergedCloud& cloud) {
  if (cloud.duplicate_groups.empty()) return {};
  LargeArray<Point> points = cloud.points;
  for (const DuplicateGroup& group : cloud.duplicate_groups) {
    points[group.rank].colour = group.floored_colour;
  }
  return points;
}

}  // namespace pcqa
