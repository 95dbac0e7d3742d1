// Classifies points against the spheres of all queries in a box: interior points are in every
// sphere, and boundary points may be in some.
#if defined(PCQA_SEARCH_RADIUS_QUERY_VOLUME_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_QUERY_VOLUME_INL_H
#undef PCQA_SEARCH_RADIUS_QUERY_VOLUME_INL_H
#else
#define PCQA_SEARCH_RADIUS_QUERY_VOLUME_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "core/math/moments-inl.h"
#include "core/search/distance.h"
#include "core/simd/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// A point at the radius is inside, as computed in double. On a scaled grid many points lie within
// float's rounding of the radius, and misclassifying them moves PointPCA's predictors by 0.002.
struct Radius {
  Radius(double radius, bool has_integer_coordinates)
      : exact_in_float(has_integer_coordinates && radius * radius < 1 << 22),
        // A threshold halfway between two integers is never within rounding of a distance.
        squared(exact_in_float ? std::floor(radius * radius) + 0.5 : radius * radius) {
    if (!is_in_float_range()) return;
    const double tolerance = exact_in_float ? 0 : 1e-6;
    inner = static_cast<float>(squared * (1 - tolerance));
    outer = static_cast<float>(squared * (1 + tolerance));
  }

  // Whether squared distances near the radius neither underflow nor overflow.
  bool is_in_float_range() const { return squared > 1e-30 && squared < 1e30; }

  bool exact_in_float;
  double squared;
  // A squared distance in float is surely inside up to `inner`, and outside past `outer`.
  float inner = -1;
  float outer = Aabbf::kInfinity;
};

struct QueryVolume {
  Aabbf box;
  Radius radius;

  // Boxes are compared in double, so that they prune at any scale.
  bool is_disjoint_from(const Aabbf& other) const {
    const auto gap = [&](std::size_t axis) {
      const double above = double{box.min[axis]} - other.max[axis];
      const double below = double{other.min[axis]} - box.max[axis];
      return std::max(std::max(above, below), 0.0);
    };
    return squared_length(gap(0), gap(1), gap(2)) > radius.squared;
  }

  bool contains_in_every_sphere(const Aabbf& other) const {
    const auto span = [&](std::size_t axis) {
      return std::max(double{box.max[axis]} - other.min[axis],
                      double{other.max[axis]} - box.min[axis]);
    };
    return squared_length(span(0), span(1), span(2)) <= radius.squared;
  }

  struct Classification {
    LaneCompressor interior;
    LaneCompressor boundary;
  };

  HWY_INLINE Classification classify_lanes(const PointLanes& points, MaskF32 is_active) const {
    const Extent x = compute_extent(points.x, 0);
    const Extent y = compute_extent(points.y, 1);
    const Extent z = compute_extent(points.z, 2);
    const Vec3<VecF32> min_offset{x.min_offset, y.min_offset, z.min_offset};
    const Vec3<VecF32> max_offset{x.max_offset, y.max_offset, z.max_offset};
    const MaskF32 interior =
        hn::And(is_active, dot(max_offset, max_offset) <= broadcast(radius.inner));
    const MaskF32 near = hn::And(is_active, dot(min_offset, min_offset) <= broadcast(radius.outer));
    return {LaneCompressor(interior), LaneCompressor(hn::AndNot(interior, near))};
  }

 private:
  struct Extent {
    VecF32 min_offset, max_offset;  // Distances to the box along one axis, of either sign.
  };

  HWY_INLINE Extent compute_extent(VecF32 values, std::size_t axis) const {
    const VecF32 above_min = values - broadcast(box.min[axis]);
    const VecF32 below_max = broadcast(box.max[axis]) - values;
    return {hn::Min(hn::Min(above_min, below_max), hn::Zero(kF32Tag)),
            hn::Max(above_min, below_max)};
  }
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
