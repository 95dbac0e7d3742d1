#include "core/metrics/quadric/quadric_surface.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/metrics/neighbourhood_radius.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/quadric/quadric_surface.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/quadric/radius_fit-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

void fit_surface_tile(const CloudIndex& cloud, std::size_t tile, double radius,
                      SurfacePoint* surface, const Workers& workers) {
  RadiusQuadricFitter fitter(cloud, get_merged_points(cloud.cloud()), cloud, radius,
                             SphereBoundary::kIncluded, ColumnScaling::kStandardized, workers);
  cloud.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    const QuadricFit fit = fitter.fit_group(group);
    const VecF64 validity = select(fit.point_count < 2.5, VecF64(NAN), VecF64(1.0));
    const Vec3<VecF32> normal = to_floats(validity * compute_quadric_normal(fit));
    store_indexed({normal.x, normal.y, normal.z,
                   to_floats(validity * compute_pointssim_curvature(fit.quadric))},
                  group.ranks, surface);
  });
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(fit_surface_tile);

LargeArray<SurfacePoint> fit_quadric_surface(const CloudIndex& cloud, double radius,
                                             const Workers& workers) {
  check_neighbourhood_size(cloud, cloud, radius, "lower radius_ratio");
  LargeArray<SurfacePoint> surface(cloud.points().size());
  workers.for_each(cloud.tile_count(), [&](std::size_t tile) {
    HWY_DYNAMIC_DISPATCH(fit_surface_tile)(cloud, tile, radius, surface.data(), workers);
  });
  return surface;
}

std::vector<Finding> check_surface_coverage(std::span<const SurfacePoint> reference,
                                            std::span<const SurfacePoint> distorted,
                                            double radius) {
  const auto compute_percentage = [](std::span<const SurfacePoint> surface) {
    return 100.0 *
           std::ranges::count_if(
               surface, [](const SurfacePoint& point) { return std::isnan(point.normal.x); }) /
           surface.size();
  };
  const double in_reference = compute_percentage(reference);
  const double in_distorted = compute_percentage(distorted);
  if (std::max(in_reference, in_distorted) <= 1) return {};
  return {{"undefined_normals",
           fmt::format("{:.0f}% of the reference's points and {:.0f}% of the distorted cloud's "
                       "have fewer than 3 points within the radius of {:.6g}, so their normals and "
                       "curvatures are omitted; raise radius_ratio",
                       in_reference, in_distorted, radius)}};
}

}  // namespace pcqa
#endif
