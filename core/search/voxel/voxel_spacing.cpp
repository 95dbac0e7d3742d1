#include "core/search/voxel/voxel_spacing.h"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace pcqa {
namespace {

// The largest spacing that divides every offset between two points.
int find_common_spacing(const MergedCloud& cloud) {
  constexpr std::uint32_t kMaxSpacing = 16;
  std::uint32_t bits = kMaxSpacing;
  for (const Point& point : cloud.points) {
    const auto offset = vec3_cast<std::int32_t>(get_position(point) - cloud.bounds.min);
    bits |= offset.x | offset.y | offset.z;
    if (bits % 2 != 0) break;
  }
  return 1 << std::countr_zero(bits);
}

}  // namespace

bool has_small_integer_coordinates(const MergedCloud& cloud) {
  constexpr float kMaxMagnitude = 1 << 22;
  return cloud.has_integer_coordinates && std::ranges::min(cloud.bounds.min) >= -kMaxMagnitude &&
         std::ranges::max(cloud.bounds.max) <= kMaxMagnitude;
}

std::optional<int> find_voxel_spacing(const MergedCloud& cloud, const Tree& tree) {
  // A full leaf of a surface without gaps is about six voxels long.
  constexpr int kMaxLeafExtent = 7;
  if (!has_small_integer_coordinates(cloud)) return std::nullopt;
  const int spacing = find_common_spacing(cloud);
  std::size_t dense_point_count = 0;
  tree.for_each_subtree(tree.root(), kLeafPoints, [&](const Node& leaf) {
    if (leaf.box.get_longest_extent() <= kMaxLeafExtent * spacing) dense_point_count += leaf.size();
  });
  if (3 * dense_point_count < 2 * cloud.points.size()) return std::nullopt;
  return spacing;
}

}  // namespace pcqa
