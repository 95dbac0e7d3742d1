#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/registration/centroid_tree.h"
#include "core/registration/voxel_grid.h"

namespace pcqa::registration {

// A bitmap of the voxels around the grid's centre, which contain nearly all points. It makes the
// pass over a whole cloud vectorisable.
struct OccupancyGrid {
  static constexpr int kSideBits = 7;
  static constexpr int kSide = 1 << kSideBits;

  // Marks the voxels of `centroids`. `to_grid` is for the points to be tested.
  OccupancyGrid(std::span<const VoxelCentroid> centroids, const ScaleTranslation& to_grid);

  // Drops points from the front while they lie in marked voxels. The last few are never dropped.
  std::span<const Point> skip_marked_points(std::span<const Point> points) const;

  float scale;
  Vec3f offset;  // With `scale`, maps the covered region to 0..kSide.
  std::vector<std::uint32_t> bits;
};

}  // namespace pcqa::registration
