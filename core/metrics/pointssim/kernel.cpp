#include "core/metrics/pointssim/kernel.h"

#include "core/cloud/colour.h"
#include "core/search/nearest/cancellation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/pointssim/kernel.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/matched_samples-inl.h"
#include "core/metrics/pointssim/formulas-inl.h"
#include "core/metrics/quadric/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE std::array<VecF32, 4> compute_group_features(const Neighbours& found, std::size_t k,
                                                        std::span<const SurfacePoint> surface) {
  const auto load_point = [&](std::size_t j) HWY_ATTR {
    return load_points(found.points, found.offsets + j * kLanes);
  };
  const auto load_surface = [&](std::size_t j) HWY_ATTR {
    return load_records([&](std::size_t lane) { return &surface[found.get_rank(j, lane)]; });
  };
  SampleVariance distances, angles, curvatures, luminances;
  for (std::size_t j = 0; j < k; ++j)
    luminances.add(to_doubles(extract_channel<0>(load_point(j).payload)));
  if (surface.empty()) return {broadcast(0), broadcast(0), broadcast(0), luminances.get_variance()};

  const Vec3F64 centre = to_doubles(load_point(0).position());
  const PointLanes centre_surface = load_surface(0);
  curvatures.add(to_doubles(get_float_payload(centre_surface)));
  for (std::size_t j = 1; j < k; ++j) {
    const Vec3F64 offset = to_doubles(load_point(j).position()) - centre;
    const PointLanes neighbour = load_surface(j);
    distances.add(sqrt(dot(offset, offset)));
    // The similarity is 1 minus this, and so has the same variance.
    angles.add(
        to_doubles(compute_angular_distance(centre_surface.position(), neighbour.position())));
    curvatures.add(to_doubles(get_float_payload(neighbour)));
  }
  return {distances.get_variance(), angles.get_variance(), curvatures.get_variance(),
          luminances.get_variance()};
}

void compute_pointssim_tile(const CloudIndex& cloud, std::size_t tile,
                            std::span<const SurfacePoint> surface, std::size_t k,
                            pointssim::Features* features, const Workers& workers) {
  const auto convert_colours = [](std::span<Point> points) {
    for (Point& point : points) point.colour = to_ycbcr(point.colour);
  };
  const auto search =
      cloud.create_search(cloud, {.k = k, .convert_colours = convert_colours, .workers = &workers});
  cloud.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    check_cancelled_per_leaf(cloud, group, workers);
    store_indexed(compute_group_features(search->find(group), k, surface), group.ranks, features);
  });
}

std::vector<double> pool_pointssim(PairCorrespondences& correspondences,
                                   const pointssim::Features* reference,
                                   const pointssim::Features* distorted, const Workers& workers) {
  const auto compute_samples = [](const PointLanes& a, const PointLanes& b) HWY_ATTR {
    return std::array{compute_feature_similarity(a.x, b.x), compute_feature_similarity(a.y, b.y),
                      compute_feature_similarity(a.z, b.z),
                      compute_feature_similarity(get_float_payload(a), get_float_payload(b))};
  };
  return pool_symmetric_similarity<4>(correspondences, reference, distorted, compute_samples,
                                      workers);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(compute_pointssim_tile);
HWY_EXPORT(pool_pointssim);

LargeArray<pointssim::Features> pointssim::compute_features(const CloudIndex& cloud,
                                                            std::span<const SurfacePoint> surface,
                                                            std::size_t k, const Workers& workers) {
  LargeArray<Features> features(cloud.points().size());
  workers.for_each(cloud.tile_count(), [&](std::size_t tile) {
    HWY_DYNAMIC_DISPATCH(compute_pointssim_tile)(cloud, tile, surface, k, features.data(), workers);
  });
  return features;
}

std::vector<double> pointssim::compare_features(PairCorrespondences& correspondences,
                                                const Features* reference,
                                                const Features* distorted, const Workers& workers) {
  return HWY_DYNAMIC_DISPATCH(pool_pointssim)(correspondences, reference, distorted, workers);
}

}  // namespace pcqa
#endif
