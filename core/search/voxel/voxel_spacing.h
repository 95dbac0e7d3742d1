#pragma once

#include <optional>

#include "core/cloud/deduplicate.h"
#include "core/search/kd_tree/tree.h"

namespace pcqa {

// Whether the coordinates are integers that stay exact in float when a search adds to them.
bool has_small_integer_coordinates(const MergedCloud& cloud);

// The spacing of the grid that the cloud occupies densely, as voxelised content and a codec's
// output do. It is a power of two up to 16. Absent if there is no such grid.
std::optional<int> find_voxel_spacing(const MergedCloud& cloud, const Tree& tree);

}  // namespace pcqa
