#include "core/cloud/far_outliers.h"

#include <algorithm>
#include <format>
#include <vector>

#include "core/base/low_discrepancy_permutation.h"
#include "core/cloud/deduplicate.h"

namespace pcqa {
namespace {

constexpr double kMaxOutlierFraction = 0.02;

std::vector<Point> select_percentile_sample(std::span<const Point> points) {
  constexpr std::size_t kSampleCount = 2048;
  std::vector<Point> sample(std::min(points.size(), kSampleCount));
  LowDiscrepancyPermutation permutation(points.size());
  for (Point& point : sample) point = points[permutation.next()];
  return sample;
}

// The number of points before the 3rd percentile of `sample`, and after the 97th.
std::ptrdiff_t get_trimmed_count(std::span<const Point> sample) {
  return static_cast<std::ptrdiff_t>(sample.size() * 3 / 100 + 1);
}

// Whether each face of the core bounds is within a quarter of the longest side of `bounds` from the
// same face of `bounds`. They then cover `bounds` once dilated, which this proves without a sort.
bool is_core_near_bounds(std::span<const Point> sample, const Aabbf& bounds) {
  const double margin = bounds.get_longest_extent() / 4;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    std::ptrdiff_t low_count = 0;
    std::ptrdiff_t high_count = 0;
    for (const Point& point : sample) {
      const double coordinate = point.*kAxes[axis];
      low_count += coordinate - bounds.min[axis] <= margin ? 1 : 0;
      high_count += bounds.max[axis] - coordinate <= margin ? 1 : 0;
    }
    if (std::min(low_count, high_count) <= get_trimmed_count(sample)) return false;
  }
  return true;
}

// The box between the 3rd and 97th percentiles of each axis.
Aabbf estimate_core_bounds(std::span<Point> sample) {
  const std::ptrdiff_t trimmed_count = get_trimmed_count(sample);
  Aabbf core;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto select_coordinate = [&](auto position) {
      std::ranges::nth_element(sample, position, {}, kAxes[axis]);
      return (*position).*kAxes[axis];
    };
    core.min[axis] = select_coordinate(sample.begin() + trimmed_count);
    core.max[axis] = select_coordinate(sample.end() - 1 - trimmed_count);
  }
  return core;
}

// Moves each face of `box` outwards by the box's longest side, but not beyond `limit`.
Aabbf dilate_bounds(Aabbf box, const Aabbf& limit) {
  const double margin = box.get_longest_extent();
  for (std::size_t axis = 0; axis < 3; ++axis) {
    box.min[axis] = static_cast<float>(std::max<double>(box.min[axis] - margin, limit.min[axis]));
    box.max[axis] = static_cast<float>(std::min<double>(box.max[axis] + margin, limit.max[axis]));
  }
  return box;
}

bool have_equal_corners(const Aabbf& a, const Aabbf& b) { return a.min == b.min && a.max == b.max; }

// The extent of the points inside `box`, with the others counted as outliers.
InlierExtent measure_points_inside(std::span<const Point> points, const Aabbf& box,
                                   const Workers& workers) {
  constexpr std::size_t kStep = 1UZ << 16;
  const InlierExtent region{box, false, 0};
  const InlierExtent empty{{}, true, 0};
  std::vector<InlierExtent> parts(points.size() / kStep + 1, empty);
  workers.for_each_range(points.size(), kStep, [&](std::size_t begin, std::size_t end) {
    InlierExtent part = empty;
    BoundsAccumulator bounds;
    for (const Point& point : points.subspan(begin, end - begin)) {
      if (!region.contains(point)) {
        ++part.outlier_count;
        continue;
      }
      bounds.extend(point);
      part.has_integer_coordinates =
          part.has_integer_coordinates && all_coordinates_are_integers({&point, 1});
    }
    part.bounds = bounds.get_bounds();
    parts[begin / kStep] = part;
  });
  InlierExtent total = empty;
  for (const InlierExtent& part : parts) {
    total.bounds.extend(part.bounds);
    total.has_integer_coordinates = total.has_integer_coordinates && part.has_integer_coordinates;
    total.outlier_count += part.outlier_count;
  }
  return total;
}

}  // namespace

InlierExtent compute_inlier_extent(std::span<const Point> points, const Aabbf& bounds,
                                   bool has_integer_coordinates, const Workers& workers) {
  const InlierExtent all_points{bounds, has_integer_coordinates, 0};
  const auto max_outlier_count = static_cast<std::uint64_t>(kMaxOutlierFraction * points.size());
  if (max_outlier_count == 0) return all_points;

  std::vector<Point> sample = select_percentile_sample(points);
  if (is_core_near_bounds(sample, bounds)) return all_points;

  // Grow the box until it gains no point. Its longest side grows geometrically.
  Aabbf box = estimate_core_bounds(sample);
  if (box.get_longest_extent() == 0) return all_points;
  while (true) {
    const Aabbf dilated = dilate_bounds(box, bounds);
    if (have_equal_corners(dilated, bounds)) return all_points;
    const InlierExtent inside = measure_points_inside(points, dilated, workers);
    // With too many points outside it, the box is too small to decide which are outliers.
    Aabbf grown = inside.outlier_count > max_outlier_count ? dilated : box;
    grown.extend(inside.bounds);
    if (have_equal_corners(grown, box)) return inside;
    box = grown;
  }
}

Finding make_far_outliers_finding(const InlierExtent& extent) {
  return {
      "far_outliers",
      std::format("the reference has {} far outlier{}, more than its own size of {:.6g} from the "
                  "other points; default radii, the default peak and PointPCA2 ignore such points",
                  extent.outlier_count, extent.outlier_count == 1 ? "" : "s",
                  extent.bounds.get_longest_extent())};
}

}  // namespace pcqa
