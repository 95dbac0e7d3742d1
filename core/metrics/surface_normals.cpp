#include "core/metrics/surface_normals.h"

#include <algorithm>
#include <atomic>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/surface_normals.cpp"
#include <hwy/foreach_target.h>

#include "core/math/normal-inl.h"
#include "core/metrics/lane_access-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE Vec3F64 load_position(const Neighbours& neighbours, std::size_t j) {
  const PointLanes point = load_points(neighbours.points, neighbours.offsets + j * kLanes);
  return to_doubles(Vec3<VecF32>{point.x, point.y, point.z});
}

// The minor principal axis of each lane's neighbours. In double, the sums cannot overflow.
HWY_INLINE Vec3<VecF32> estimate_normals(const Neighbours neighbours, std::size_t k) {
  const Vec3F64 origin = load_position(neighbours, 0);
  Moments<VecF64> moments;
  for (std::size_t j = 1; j < k; ++j) moments.add(load_position(neighbours, j) - origin);
  return to_floats(compute_normal(
      compute_principal_axes(MomentNormalizer(static_cast<double>(k)).covariance(moments))));
}

void estimate_tile_normals(const CloudIndex& cloud, std::size_t tile, std::span<Normal> normals,
                           const Workers& workers) {
  const std::size_t k = std::min(kNormalNeighbours, cloud.points().size());
  const auto search = cloud.create_search(cloud, {.k = k, .workers = &workers});
  cloud.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    const Vec3<VecF32> found = estimate_normals(search->find(group), k);
    const auto x = store_lanes(found.x), y = store_lanes(found.y), z = store_lanes(found.z);
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
      normals[group.ranks[lane]] = {x[lane], y[lane], z[lane]};
    }
  });
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(estimate_tile_normals);

SurfaceNormals::SurfaceNormals(const CloudIndex& cloud, const Workers& workers)
    : file_normals_(cloud.cloud().normals) {
  constexpr std::size_t kStep = 1UZ << 17;
  std::atomic<std::size_t> valid_count = 0;
  workers.for_each_range(file_normals_.size(), kStep, [&](std::size_t begin, std::size_t end) {
    valid_count +=
        std::count_if(file_normals_.data() + begin, file_normals_.data() + end, has_direction);
  });
  estimated_count_ = cloud.points().size() - valid_count;
  if (estimated_count_ == 0) return;

  merged_normals_.resize(cloud.points().size());
  workers.for_each(cloud.tile_count(), [&](std::size_t tile) {
    HWY_DYNAMIC_DISPATCH(estimate_tile_normals)(cloud, tile, merged_normals_, workers);
  });
  workers.for_each_range(file_normals_.size(), kStep, [&](std::size_t begin, std::size_t end) {
    for (std::size_t rank = begin; rank < end; ++rank) {
      if (has_direction(file_normals_[rank])) merged_normals_[rank] = file_normals_[rank];
    }
  });
}

}  // namespace pcqa
#endif
