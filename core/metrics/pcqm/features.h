#pragma once

#include <span>
#include <vector>

#include "core/metrics/pcqm/point_values.h"

namespace pcqa::pcqm {

inline constexpr std::size_t kFeatureCount = 8;

// The means of f1 to f8 over the reference's unmerged points, which `values` describes. Each
// neighbourhood holds the points that are nearer than `radius`.
std::vector<double> compute_features(const CloudIndex& reference,
                                     std::span<const PointValues> values, double radius,
                                     const Workers& workers);

}  // namespace pcqa::pcqm
