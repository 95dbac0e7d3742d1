#pragma once

#include <vector>

#include "core/base/workers.h"
#include "core/search/cloud_index.h"

namespace pcqa::error_map {

// The distorted points that have no reference point within `radius`, in the order of their ranks.
std::vector<Point> find_stray_points(const CloudIndex& reference, const CloudIndex& distorted,
                                     double radius, const Workers& workers);

}  // namespace pcqa::error_map
