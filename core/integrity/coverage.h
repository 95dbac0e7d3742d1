#pragma once

#include <cstddef>
#include <functional>

#include "core/base/workers.h"
#include "core/geometry/aabb.h"
#include "core/registration/voxel_grid_summary.h"

namespace pcqa::integrity {

using registration::VoxelGridSummary;

// How well two clouds cover each other.
struct Coverage {
  double missing = 0;  // The fraction of the reference that is far from the distorted cloud.
  double stray = 0;    // The fraction of the distorted cloud that is far from the reference.
  double median_distance = 0;  // From the distorted cloud to the reference: the median, in voxels.

  double get_mismatch() const { return missing + stray; }
};

// Parts of the reference outside `inlier_bounds`, in the grid, do not count as missing.
Coverage measure_coverage(const VoxelGridSummary& reference, const Aabbf& inlier_bounds,
                          const VoxelGridSummary& distorted, const Workers& workers);

// Distorted points far from the reference. Each is visible, however small their fraction is.
struct FloatingPoints {
  // An isolated point counts 1, and a cluster of n points in one voxel counts sqrt(n).
  double visible_count = 0;
  std::size_t voxel_count = 0;
  Aabbf bounds;  // In the grid.
};

// `points_per_sample` is that of `distorted`. `get_exact_distance` takes a position in the grid,
// and returns its distance in voxels from the nearest reference point.
FloatingPoints find_floating_points(const VoxelGridSummary& reference,
                                    const VoxelGridSummary& distorted, const Coverage& coverage,
                                    double points_per_sample,
                                    const std::function<double(const Vec3f&)>& get_exact_distance);

}  // namespace pcqa::integrity
