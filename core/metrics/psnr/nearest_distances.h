#pragma once

#include "core/search/cloud_index.h"

namespace pcqa::psnr {

struct DistanceRange {
  double min, max;
};

// The range of the distances from each of `points` to its nearest other point. `points` are the
// merged or unmerged points of `cloud`, which must have at least two distinct points.
DistanceRange compute_nearest_distance_range(const CloudIndex& cloud, const SortedPoints& points,
                                             const Workers& workers);

}  // namespace pcqa::psnr
