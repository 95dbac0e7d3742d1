#include "core/cloud/robust_extent.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/base/low_discrepancy_permutation.h"

namespace pcqa {
namespace {

constexpr std::size_t kExtentSampleCount = 2048;
constexpr double kInlierFraction = 0.98;

Vec3d compute_centroid(std::span<const Vec3d> positions) {
  Vec3d sum{};
  for (const Vec3d& position : positions) sum = position + sum;
  return 1.0 / static_cast<double>(positions.size()) * sum;
}

// Moves the inliers, the positions nearest to `centre`, to the front, and returns them.
std::span<const Vec3d> partition_inliers(std::span<Vec3d> positions, const Vec3d& centre) {
  const auto count = static_cast<std::ptrdiff_t>(std::ceil(kInlierFraction * positions.size()));
  std::nth_element(positions.begin(), positions.begin() + count - 1, positions.end(),
                   [&](const Vec3d& a, const Vec3d& b) {
                     return squared_length(a - centre) < squared_length(b - centre);
                   });
  return positions.first(count);
}

}  // namespace

RobustExtent compute_robust_extent(std::span<const Point> points) {
  std::vector<Vec3d> sample(std::min(points.size(), kExtentSampleCount));
  LowDiscrepancyPermutation permutation(points.size());
  for (Vec3d& position : sample)
    position = vec3_cast<double>(get_position(points[permutation.next()]));

  // Outliers can move the first centroid arbitrarily far, but they remain the farthest from it.
  const Vec3d initial_centre =
      compute_centroid(partition_inliers(sample, compute_centroid(sample)));
  const auto inliers = partition_inliers(sample, initial_centre);
  const Vec3d centre = compute_centroid(inliers);
  double squared_sum = 0;
  for (const Vec3d& position : inliers) squared_sum += squared_length(position - centre);
  return {centre,
          squared_sum > 0 ? std::sqrt(12 * squared_sum / static_cast<double>(inliers.size())) : 1};
}

}  // namespace pcqa
