#pragma once

#include <span>

#include "core/base/workers.h"
#include "core/registration/voxel_grid_summary.h"

namespace pcqa::registration {

struct IcpResult {
  ScaleTranslation to_grid;
  double residual = 0;  // The median point-to-plane distance, in voxels.
};

// Refines the scale and offset of `to_grid` by point-to-plane ICP of `points` against `reference`.
// The initial error must be below about a tenth of the reference's size.
IcpResult run_surface_icp(const VoxelGridSummary& reference, std::span<const Point> points,
                          ScaleTranslation to_grid, const Workers& workers);

}  // namespace pcqa::registration
