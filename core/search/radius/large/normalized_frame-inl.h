// The coordinates of the large-radius search, in which float is precise enough for nearly every
// test.
#if defined(PCQA_SEARCH_RADIUS_LARGE_NORMALIZED_FRAME_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_LARGE_NORMALIZED_FRAME_INL_H
#undef PCQA_SEARCH_RADIUS_LARGE_NORMALIZED_FRAME_INL_H
#else
#define PCQA_SEARCH_RADIUS_LARGE_NORMALIZED_FRAME_INL_H
#endif

#include <cmath>

#include "core/search/radius/query_volume-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Offsets from the middle of a box of queries, in radii, so that every sphere has a radius of 1.
struct NormalizedFrame {
  // How far a query may be from the middle.
  static constexpr double kMaxOffset = 0.5;
  // Twice the maximum rounding error of a boundary distance, or of half its square.
  static constexpr float kTolerance = 2e-6F;

  NormalizedFrame() = default;
  NormalizedFrame(const Aabbf& box, const Radius& radius)
      : centre{box.get_centre(0), box.get_centre(1), box.get_centre(2), {}},
        scale(static_cast<float>(1 / std::sqrt(radius.squared))) {}

  // The offset of the box's farthest corner, in radii.
  static double get_max_offset(const Aabbf& box, const Radius& radius) {
    const auto get_half_extent = [&](std::size_t axis) {
      const double middle = box.get_centre(axis);
      return std::max(box.max[axis] - middle, middle - box.min[axis]);
    };
    return std::sqrt(squared_length(get_half_extent(0), get_half_extent(1), get_half_extent(2)) /
                     radius.squared);
  }

  HWY_INLINE Vec3<VecF32> normalize_offset(const PointLanes& points) const {
    return broadcast(scale) * compute_offset(broadcast(centre), points);
  }

  Point centre;
  float scale;
};

// Offsets in a frame, and half of the square of each.
template <std::size_t Size>
struct NormalizedOffsets {
  std::array<float, Size> x, y, z, half_square;

  HWY_INLINE Vec3<VecF32> load(std::size_t at) const {
    return {hn::LoadU(kF32Tag, &x[at]), hn::LoadU(kF32Tag, &y[at]), hn::LoadU(kF32Tag, &z[at])};
  }

  HWY_INLINE void store(std::size_t at, const Vec3<VecF32>& offset) {
    hn::StoreU(offset.x, kF32Tag, &x[at]);
    hn::StoreU(offset.y, kF32Tag, &y[at]);
    hn::StoreU(offset.z, kF32Tag, &z[at]);
    hn::StoreU(broadcast(0.5F) * dot(offset, offset), kF32Tag, &half_square[at]);
  }
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
