#pragma once

#include <span>
#include <vector>

#include "core/base/finding.h"
#include "core/metrics/metric_descriptor.h"
#include "core/search/cloud_index.h"

namespace pcqa {

// A point's local quadric, as PointSSIM defines it. All NaN if the fit has fewer than 3 points.
struct SurfacePoint {
  Normal normal;
  float curvature;
};

// The parameter that sets the radius, in each metric that uses these fits.
inline constexpr ParameterInfo kQuadricRadiusRatio{
    "radius_ratio", "radius of each quadric fit, over the reference's longest side", "0.01", false};

// Fits the points at a distance of at most `radius` from each point. The result is indexed by rank.
// Throws LimitError if the neighbourhoods are too large.
LargeArray<SurfacePoint> fit_quadric_surface(const CloudIndex& cloud, double radius,
                                             const Workers& workers);

// A finding if over 1% of either cloud's points have no normal, since their samples are omitted.
std::vector<Finding> check_surface_coverage(std::span<const SurfacePoint> reference,
                                            std::span<const SurfacePoint> distorted, double radius);

}  // namespace pcqa
