#pragma once

#include <string_view>

#include "core/cloud/far_outliers.h"
#include "core/metrics/metric_descriptor.h"
#include "core/search/cloud_index.h"

namespace pcqa {

// Parses `radius_ratio`, for compute_support_radius. Throws InputError.
double parse_radius_ratio(const Parameters& parameters);

// `ratio` times the longest side. For integer coordinates it is rounded, and is at least 1.
double compute_support_radius(const InlierExtent& reference, double ratio);

// Metrics that enumerate a radius neighbourhood take time proportional to its size.
inline constexpr std::size_t kMaxMeanNeighbours = 32'768;

// Throws LimitError, ending in `advice`, if a sample of `queries` has on average more than
// kMaxMeanNeighbours points of `cloud` within `radius`.
void check_neighbourhood_size(const CloudIndex& cloud, const CloudIndex& queries, double radius,
                              std::string_view advice);

}  // namespace pcqa
