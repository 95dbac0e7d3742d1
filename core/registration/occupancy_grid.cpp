#include "core/registration/occupancy_grid.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/registration/occupancy_grid.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The voxels on the region's faces are never marked, and represent all positions outside it.
HWY_INLINE VecU32 quantise_coordinate(VecF32 coordinate, float scale, float offset) {
  const VecF32 position = coordinate * broadcast(scale) + broadcast(offset);
  const MaskF32 inside =
      hn::And(position > broadcast(0), position < broadcast(registration::OccupancyGrid::kSide));
  return hn::BitCast(kU32Tag, hn::ConvertTo(kI32Tag, hn::IfThenElseZero(inside, position)));
}

std::size_t count_leading_marked_points(const registration::OccupancyGrid& occupancy,
                                        std::span<const Point> points) {
  constexpr int kSideBits = registration::OccupancyGrid::kSideBits;
  const auto& [scale, offset, bits] = occupancy;
  std::size_t marked = 0;
  for (; marked + kLanes <= points.size(); marked += kLanes) {
    const PointLanes p = load_records([&](std::size_t lane) { return &points[marked + lane]; });
    const VecU32 voxel = hn::ShiftLeft<2 * kSideBits>(quantise_coordinate(p.x, scale, offset[0])) |
                         hn::ShiftLeft<kSideBits>(quantise_coordinate(p.y, scale, offset[1])) |
                         quantise_coordinate(p.z, scale, offset[2]);
    const VecU32 word =
        hn::GatherIndex(kU32Tag, bits.data(), hn::BitCast(kI32Tag, hn::ShiftRight<5>(voxel)));
    const VecU32 bit = hn::Set(kU32Tag, 1) << (voxel & hn::Set(kU32Tag, 31));
    const auto unmarked = hn::FindFirstTrue(kU32Tag, (word & bit) == hn::Zero(kU32Tag));
    if (unmarked >= 0) return marked + unmarked;
  }
  return marked;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(count_leading_marked_points);

registration::OccupancyGrid::OccupancyGrid(std::span<const VoxelCentroid> centroids,
                                           const ScaleTranslation& to_grid)
    : scale(static_cast<float>(to_grid.scale)), bits(kSide * kSide * kSide / 32) {
  constexpr float kMiddle = kSide / 2.F;
  for (int axis = 0; axis < 3; ++axis)
    offset[axis] = static_cast<float>(to_grid.offset[axis] + kMiddle);
  for (const VoxelCentroid& centroid : centroids) {
    const auto [x, y, z] = centroid.centre;
    if (std::max({std::abs(x), std::abs(y), std::abs(z)}) >= kMiddle - 1) continue;
    const auto quantise_axis = [](float position) {
      return static_cast<unsigned>(position + kMiddle);
    };
    const unsigned voxel =
        quantise_axis(x) << (2 * kSideBits) | quantise_axis(y) << kSideBits | quantise_axis(z);
    bits[voxel / 32] |= 1U << (voxel % 32);
  }
}

std::span<const Point> registration::OccupancyGrid::skip_marked_points(
    std::span<const Point> points) const {
  return points.subspan(HWY_DYNAMIC_DISPATCH(count_leading_marked_points)(*this, points));
}

}  // namespace pcqa
#endif
