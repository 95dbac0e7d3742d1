#pragma once

#include <cstddef>
#include <vector>

#include "core/error_map/scene.h"
#include "core/error_map/viewer/level_table.h"

namespace pcqa::error_map {

inline constexpr std::size_t kMaxRegionCount = 4;
// The radius over which a region's error is averaged, as a fraction of the reference's size.
inline constexpr double kRegionRadius = 1.0 / 20;

// The centres of the disjoint regions with the highest mean squared level in the first column of
// `levels`, worst first. Empty if no point has an error.
std::vector<Vec3d> find_worst_regions(const Scene& scene, const LevelTable& levels,
                                      const Workers& workers);

}  // namespace pcqa::error_map
