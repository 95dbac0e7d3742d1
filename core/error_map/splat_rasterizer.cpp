#include "core/error_map/splat_rasterizer.h"

#include <algorithm>
#include <bit>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/error_map/splat_rasterizer.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The distance from the target to the near and far clipping planes, in samples.
constexpr float kClipDistance = 1 << 20;

// One splat in each lane.
struct SplatLanes {
  VecF32 x, y, depth;
  MaskF32 in_view;  // Clipped splats are moved to a corner of the buffer.
  VecU32 index;
};

HWY_INLINE SplatLanes project_splats(const PointLanes& p, VecU32 index,
                                     const error_map::SplatProjection& projection) {
  const auto project_on_axis = [&](int axis, float bias) HWY_ATTR {
    const auto compute_term = [&](VecF32 coordinate, int i) HWY_ATTR {
      return (coordinate - broadcast(projection.target[i])) * broadcast(projection.axes[axis][i]);
    };
    return compute_term(p.x, 0) + compute_term(p.y, 1) + compute_term(p.z, 2) + broadcast(bias);
  };
  const auto is_inside = [&](VecF32 position, float end) HWY_ATTR {
    return hn::And(position >= broadcast(projection.radius),
                   position < broadcast(end - projection.radius - 1));
  };
  const auto width = static_cast<float>(projection.width);
  const auto height = static_cast<float>(projection.height);
  const VecF32 x = project_on_axis(0, width / 2), y = project_on_axis(1, height / 2),
               depth = project_on_axis(2, 0);
  const MaskF32 in_view = hn::And(hn::And(is_inside(x, width), is_inside(y, height)),
                                  hn::Abs(depth) < broadcast(kClipDistance));
  const VecF32 corner = broadcast(projection.radius);
  return {hn::IfThenElse(in_view, x, corner), hn::IfThenElse(in_view, y, corner),
          hn::IfThenElseZero(in_view, depth), in_view, index};
}

// Runs the depth test of each splat on one sample. Branch-free, as the result is unpredictable.
HWY_INLINE void update_depth_samples(const SplatLanes& splats, VecF32 column, VecF32 row,
                                     const error_map::SplatProjection& projection,
                                     error_map::DepthSample* buffer) {
  const VecF32 radius = broadcast(projection.radius);
  const VecF32 squared =
      (column - splats.x) * (column - splats.x) + (row - splats.y) * (row - splats.y);
  const auto covers = hn::RebindMask(kU32Tag, hn::And(splats.in_view, squared <= radius * radius));
  // A paraboloid depth profile divides the surface evenly between overlapping splats.
  const VecF32 depth =
      (splats.depth - squared / radius) * broadcast(error_map::kDepthStepsPerSample);
  const VecU32 steps =
      hn::BitCast(kU32Tag, hn::ConvertTo(kI32Tag, depth)) + hn::Set(kU32Tag, error_map::kDepthBias);

  std::array<std::uint32_t, 2 * kLanes> halves;
  hn::StoreInterleaved2(hn::IfThenElseZero(covers, splats.index), hn::IfThenElseZero(covers, steps),
                        kU32Tag, halves.data());
  const auto samples = std::bit_cast<std::array<error_map::DepthSample, kLanes>>(halves);
  std::array<std::int32_t, kLanes> offsets;
  const VecF32 offset = column * broadcast(static_cast<float>(projection.height)) + row;
  hn::StoreU(hn::ConvertTo(kI32Tag, offset), kI32Tag, offsets.data());
#pragma GCC unroll 16
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    buffer[offsets[lane]] = std::max(buffer[offsets[lane]], samples[lane]);
}

void draw_splat_lanes(std::span<const Point> points, std::uint32_t first_index,
                      const error_map::SplatProjection projection, error_map::DepthSample* buffer) {
  const int diameter = static_cast<int>(std::ceil(2 * projection.radius));
  for (std::size_t first = 0, last = points.size() - 1; first < points.size(); first += kLanes) {
    const SplatLanes splats = project_splats(
        load_records([&](std::size_t lane) { return &points[std::min(first + lane, last)]; }),
        hn::Min(hn::Iota(kU32Tag, first_index + first), hn::Set(kU32Tag, first_index + last)),
        projection);
    if (projection.is_dense) {
      update_depth_samples(splats, hn::Round(splats.x), hn::Round(splats.y), projection, buffer);
      continue;
    }
    const VecF32 left = hn::Floor(splats.x - broadcast(projection.radius));
    const VecF32 top = hn::Floor(splats.y - broadcast(projection.radius));
    for (int down = 1; down <= diameter; ++down) {
      for (int right = 1; right <= diameter; ++right) {
        update_depth_samples(splats, left + broadcast(static_cast<float>(right)),
                             top + broadcast(static_cast<float>(down)), projection, buffer);
      }
    }
  }
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(draw_splat_lanes);

void error_map::draw_splats(std::span<const Point> points, std::uint32_t first_index,
                            const SplatProjection& projection, std::span<DepthSample> buffer) {
  HWY_DYNAMIC_DISPATCH(draw_splat_lanes)(points, first_index, projection, buffer.data());
}

}  // namespace pcqa
#endif
