#pragma once

#include <string_view>

#include "core/base/workers.h"
#include "core/registration/voxel_grid_summary.h"

namespace pcqa::integrity {

using registration::VoxelGridSummary;

struct ColourError {
  double fraction = 0;     // Of the reference's surface.
  std::string_view cause;  // Such as "red and blue are exchanged". Empty if no known one fits.
};

// Compares low-pass filtered colours, which are insensitive to noise and quantisation.
// `size` is the reference's, in voxels.
ColourError compare_colours(const VoxelGridSummary& reference, const VoxelGridSummary& distorted,
                            double size, const Workers& workers);

}  // namespace pcqa::integrity
