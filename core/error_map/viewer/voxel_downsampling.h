#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"

namespace pcqa::error_map {

struct PointSubset {
  std::vector<std::uint32_t> ranks;  // Ascending.
  double voxel_size = 0;             // Zero if no point was removed.
};

// Keeps one of `ranks` in each voxel, with a voxel size at which at most `max_count` remain, and
// not far fewer. The search starts at `initial_voxel_size`, so similar clouds get the same grid.
// `points` are sorted by x.
PointSubset downsample_by_voxel(std::span<const Point> points, std::span<const std::uint32_t> ranks,
                                std::size_t max_count, double initial_voxel_size,
                                const Workers& workers);

}  // namespace pcqa::error_map
