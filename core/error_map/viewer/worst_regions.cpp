#include "core/error_map/viewer/worst_regions.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <utility>

#include "core/error_map/orientation.h"

namespace pcqa::error_map {
namespace {

// The sums over the points of a voxel, or of several. A point's weight is its squared level.
struct ErrorSum {
  double point_count = 0;
  double weight = 0;
  Vec3d weighted_position{};

  void add_sum(const ErrorSum& other) {
    point_count += other.point_count;
    weight += other.weight;
    weighted_position = weighted_position + other.weighted_position;
  }
  Vec3d get_centroid() const { return (1 / weight) * weighted_position; }
};

// A dense voxel grid over the reference's inliers. Positions are normalized by its extent.
class ErrorGrid {
 public:
  void add_point(const Vec3d& position, std::uint8_t level) {
    if (squared_length(position) > kInlierRadius * kInlierRadius || level == kUndefinedLevel)
      return;
    std::uint32_t& slot = slots_[get_voxel_index(position)];
    if (slot == 0) {
      slot = voxels_.size();
      voxels_.emplace_back();
    }
    const double weight = level * level;
    voxels_[slot].add_sum({1, weight, weight * position});
  }

  // The occupied voxels, after one empty placeholder.
  const std::vector<ErrorSum>& voxels() const { return voxels_; }

  // The indices into voxels() of the 3 x 3 x 3 voxels around the one at `position`.
  std::array<std::uint32_t, 27> list_neighbours(const Vec3d& position) const {
    std::array<std::uint32_t, 27> neighbours{};
    const int centre = get_voxel_index(position);
    for (int i = 0; i < 27; ++i) {
      neighbours[i] = slots_[centre + ((i / 9 - 1) * kSize + i / 3 % 3 - 1) * kSize + i % 3 - 1];
    }
    return neighbours;
  }

 private:
  static constexpr double kVoxelsPerUnit = 1.5 / kRegionRadius;
  // With a margin, so that every inlier's voxel has all its neighbours.
  static constexpr int kSize = static_cast<int>(2 * kInlierRadius * kVoxelsPerUnit) + 4;

  static int get_voxel_index(const Vec3d& position) {
    int index = 0;
    for (const double coordinate : position) {
      index = index * kSize + static_cast<int>(coordinate * kVoxelsPerUnit + kSize / 2.0);
    }
    return index;
  }

  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(kSize * kSize * kSize);
  std::vector<ErrorSum> voxels_{1};
};

ErrorGrid build_error_grid(const Scene& scene, const LevelTable& levels, const Workers& workers) {
  constexpr std::size_t kPointsBetweenPolls = 1UZ << 16;
  const LevelTable::Column& column = levels.columns().front();
  const ScaleTranslation normalize = scene.extent.get_normalization();
  ErrorGrid grid;
  for (std::size_t i = 0; i < scene.size(); ++i) {
    if (i % kPointsBetweenPolls == 0) workers.check_cancelled();
    grid.add_point(normalize(scene.get_point(i)),
                   scene.is_stray(i) ? column.stray_level : levels.get_level(i, column));
  }
  return grid;
}

// A voxel, with the sums over its neighbourhood.
struct SmoothedVoxel {
  Vec3d position{};
  ErrorSum neighbourhood;
  double error = 0;  // The neighbourhood's mean weight. Zero if the voxel itself has no error.
  bool is_visited = false;
};

std::vector<SmoothedVoxel> smooth_voxels(const ErrorGrid& grid, std::size_t point_count) {
  // Error-free pseudo-points keep a few isolated points from outranking a damaged surface.
  const double prior_count = 2.0 * point_count / grid.voxels().size();
  std::vector<SmoothedVoxel> smoothed(grid.voxels().size());
  for (std::size_t i = 0; i < smoothed.size(); ++i) {
    if (grid.voxels()[i].weight == 0) continue;
    SmoothedVoxel& voxel = smoothed[i];
    voxel.position = grid.voxels()[i].get_centroid();
    for (const std::uint32_t neighbour : grid.list_neighbours(voxel.position)) {
      voxel.neighbourhood.add_sum(grid.voxels()[neighbour]);
    }
    voxel.error = voxel.neighbourhood.weight / (voxel.neighbourhood.point_count + prior_count);
  }
  return smoothed;
}

// Flood-fills the voxels that are connected to `seed` and nearly as bad, and returns their centre.
// Damage saturates, so the worst voxel alone may lie anywhere in a large patch.
Vec3d fill_region(std::uint32_t seed, const ErrorGrid& grid, std::vector<SmoothedVoxel>& voxels) {
  const double min_error = 0.8 * voxels[seed].error;
  std::vector<const SmoothedVoxel*> members{&voxels[seed]};
  voxels[seed].is_visited = true;
  ErrorSum sum;
  for (std::size_t i = 0; i < members.size(); ++i) {
    sum.add_sum(members[i]->neighbourhood);
    for (const std::uint32_t neighbour : grid.list_neighbours(members[i]->position)) {
      SmoothedVoxel& voxel = voxels[neighbour];
      if (voxel.error >= min_error && !std::exchange(voxel.is_visited, true))
        members.push_back(&voxel);
    }
  }
  // The centroid of a ring, or of a strongly curved patch, is not on it.
  const Vec3d centroid = sum.get_centroid();
  const auto get_squared_distance = [&](const SmoothedVoxel* voxel) {
    return squared_length(voxel->position - centroid);
  };
  const SmoothedVoxel* nearest = std::ranges::min(members, {}, get_squared_distance);
  constexpr double kMaxDistance = kRegionRadius / 2;
  return get_squared_distance(nearest) < kMaxDistance * kMaxDistance ? centroid : nearest->position;
}

}  // namespace

std::vector<Vec3d> find_worst_regions(const Scene& scene, const LevelTable& levels,
                                      const Workers& workers) {
  const ErrorGrid grid = build_error_grid(scene, levels, workers);
  std::vector<SmoothedVoxel> voxels = smooth_voxels(grid, scene.size());
  std::vector<std::uint32_t> order(voxels.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::uint32_t i) { return voxels[i].error; });

  // Non-maximum suppression.
  constexpr double kMinSeparation = 3 * kRegionRadius;
  const double min_error = 0.1 * voxels[order.front()].error;
  std::vector<Vec3d> centres;
  for (const std::uint32_t seed : order) {
    if (centres.size() == kMaxRegionCount || voxels[seed].error <= min_error) break;
    if (voxels[seed].is_visited) continue;
    const bool is_local_maximum = std::ranges::none_of(
        grid.list_neighbours(voxels[seed].position),
        [&](std::uint32_t neighbour) { return voxels[neighbour].error > voxels[seed].error; });
    if (!is_local_maximum) continue;
    const Vec3d centre = fill_region(seed, grid, voxels);
    const auto is_near = [&](const Vec3d& other) {
      return squared_length(other - centre) < kMinSeparation * kMinSeparation;
    };
    if (std::ranges::none_of(centres, is_near)) centres.push_back(centre);
  }
  for (Vec3d& centre : centres) centre = scene.extent.get_normalization().invert()(centre);
  return centres;
}

}  // namespace pcqa::error_map
