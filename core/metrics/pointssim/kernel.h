#pragma once

#include <span>
#include <vector>

#include "core/metrics/prepared_cloud.h"

namespace pcqa::pointssim {

// The variances over a point's k nearest. NaN where an input is undefined.
struct Features {
  float geometry, normal, curvature, luminance;
};

// The features of each point, by rank. If `surface` is empty, only the luminance is meaningful.
LargeArray<Features> compute_features(const CloudIndex& cloud,
                                      std::span<const SurfacePoint> surface, std::size_t k,
                                      const Workers& workers);

// The mean similarity of each feature, in the worse direction.
std::vector<double> compare_features(PairCorrespondences& correspondences,
                                     const Features* reference, const Features* distorted,
                                     const Workers& workers);

}  // namespace pcqa::pointssim
