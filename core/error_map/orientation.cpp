#include "core/error_map/orientation.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <utility>

#include "core/base/low_discrepancy_permutation.h"
#include "core/geometry/aabb.h"

namespace pcqa::error_map {
namespace {

using UpAxis = ErrorMapOptions::UpAxis;

std::vector<Point> sample_inliers(std::span<const Point> points, const RobustExtent& extent) {
  constexpr std::size_t kMaxSampleSize = 32768;
  const ScaleTranslation normalize = extent.get_normalization();
  std::vector<Point> sample;
  LowDiscrepancyPermutation order(points.size());
  for (std::size_t i = 0; i < std::min(points.size(), kMaxSampleSize); ++i) {
    const Point& point = points[order.next()];
    if (squared_length(normalize(point)) <= kInlierRadius * kInlierRadius) sample.push_back(point);
  }
  return sample;
}

// Whether the points look like terrain, a street or a room with `up` as the vertical axis: low
// for their width, and the more so the less of their bounding rectangle they cover. The coverage
// tells them from a figure with outstretched arms, which is flat from front to back.
bool is_ground_like(const std::vector<Point>& points, const Aabbf& box, std::size_t up) {
  constexpr int kGridSize = 12;
  const std::size_t first = (up + 1) % 3, second = (up + 2) % 3;
  const double width = std::min(box.get_extent(first), box.get_extent(second));
  if (!(width > 0)) return false;
  std::bitset<kGridSize * kGridSize> is_covered;
  for (const Point& point : points) {
    const auto get_cell = [&](std::size_t axis) {
      const double offset = double{get_position(point)[axis]} - box.min[axis];
      return std::min(static_cast<int>(kGridSize * offset / box.get_extent(axis)), kGridSize - 1);
    };
    is_covered.set(get_cell(first) * kGridSize + get_cell(second));
  }
  const double coverage = static_cast<double>(is_covered.count()) / is_covered.size();
  return box.get_extent(up) < std::max(0.12, 0.7 * coverage * coverage) * width;
}

UpAxis detect_up_axis(const std::vector<Point>& points, const Aabbf& box) {
  if (is_ground_like(points, box, 2)) return UpAxis::kZ;
  if (is_ground_like(points, box, 1)) return UpAxis::kY;
  // Most other files have y up, but a figure stands along its longest axis.
  const bool is_tall_along_z =
      box.get_extent(2) > 1.3 * std::max(box.get_extent(0), box.get_extent(1));
  return is_tall_along_z ? UpAxis::kZ : UpAxis::kY;
}

}  // namespace

Orientation compute_orientation(std::span<const Point> points, const RobustExtent& extent,
                                UpAxis up_axis) {
  Orientation orientation{};
  orientation.inliers = sample_inliers(points, extent);
  Aabbf box;
  for (const Point& point : orientation.inliers) box.extend(point);
  if (up_axis == UpAxis::kAuto) up_axis = detect_up_axis(orientation.inliers, box);

  const int enumerator = std::to_underlying(up_axis) - std::to_underlying(UpAxis::kX);
  const std::size_t axis = enumerator % 3;
  Vec3d up{}, right{};
  up[axis] = enumerator < 3 ? 1 : -1;
  right[axis == 0 ? 2 : 0] = 1;
  orientation.front_camera = {{box.get_centre(0), box.get_centre(1), box.get_centre(2)},
                              {right, up, cross(right, up)}};
  orientation.is_flat = is_ground_like(orientation.inliers, box, axis);
  return orientation;
}

}  // namespace pcqa::error_map
