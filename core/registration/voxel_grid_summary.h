#pragma once

#include <cstddef>
#include <span>

#include "core/base/workers.h"
#include "core/registration/centroid_tree.h"
#include "core/registration/voxel_grid.h"

namespace pcqa::registration {

// A cloud reduced to one centroid per occupied voxel, weighted by a uniform sample of its points.
// The memory use has an upper bound that is independent of the point count.
struct VoxelGridSummary {
  static constexpr std::size_t kMaxCentroidCount = 12288;

  VoxelIndexMap voxels;
  CentroidTree tree;    // Its centroids are in the order of the voxel indices.
  double sample_count;  // The sum over all centroids.
};

// Summarises the sampled points only.
VoxelGridSummary summarise_sample(std::span<const Point> points, const ScaleTranslation& to_grid,
                                  const Workers& workers);

// Also adds a centroid of weight 0 for each occupied voxel that the sample missed.
VoxelGridSummary summarise_cloud(std::span<const Point> points, const ScaleTranslation& to_grid,
                                 const Workers& workers);

}  // namespace pcqa::registration
