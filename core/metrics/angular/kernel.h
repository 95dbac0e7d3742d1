#pragma once

#include <vector>

#include "core/metrics/prepared_cloud.h"

namespace pcqa::angular {

// The mean similarity of corresponding normals and the mean of its square, each in the worse
// direction.
std::vector<double> compare_normals(PairCorrespondences& correspondences,
                                    const SurfacePoint* reference, const SurfacePoint* distorted,
                                    const Workers& workers);

}  // namespace pcqa::angular
