// Which spheres of a group of queries hold each of some boundary points.
#if defined(PCQA_SEARCH_RADIUS_MEMBERSHIP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_MEMBERSHIP_INL_H
#undef PCQA_SEARCH_RADIUS_MEMBERSHIP_INL_H
#else
#define PCQA_SEARCH_RADIUS_MEMBERSHIP_INL_H
#endif

#include <array>

#include "core/search/radius/point_set_moments-inl.h"
#include "core/search/radius/query_volume-inl.h"
#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// A mask that serves either precision: each lane has all its bits set, or none.
class LaneMask {
 public:
  HWY_INLINE void set(MaskF32 mask) {
    hn::StoreU(hn::BitCast(kI32Tag, hn::VecFromMask(kF32Tag, mask)), kI32Tag, bits_.data());
  }
  HWY_INLINE MaskF32 get() const { return hn::MaskFromVec(load_bits()); }

  HWY_INLINE VecF32 zero_inactive_lanes(VecF32 values) const { return values & load_bits(); }
  HWY_INLINE VecF64 zero_inactive_lanes(const VecF64& values) const {
    return {values.low & load_widened(0), values.high & load_widened(kLanes / 2)};
  }
  template <typename T>
  HWY_INLINE Vec3<T> zero_inactive_lanes(const Vec3<T>& v) const {
    return {zero_inactive_lanes(v.x), zero_inactive_lanes(v.y), zero_inactive_lanes(v.z)};
  }

 private:
  HWY_INLINE VecF32 load_bits() const {
    return hn::BitCast(kF32Tag, hn::LoadU(kI32Tag, bits_.data()));
  }

  HWY_INLINE VecF64::Half load_widened(std::size_t first) const {
    const hn::Rebind<std::int32_t, decltype(kF64HalfTag)> narrow;
    const hn::RebindToSigned<decltype(kF64HalfTag)> wide;
    return hn::BitCast(kF64HalfTag, hn::PromoteTo(wide, hn::LoadU(narrow, &bits_[first])));
  }

  alignas(kLanes * sizeof(float)) std::array<std::int32_t, kLanes> bits_;
};

class Membership {
 public:
  static constexpr std::size_t kMaxPoints = AttributeView::kExactTerms;

  // Tests at most kMaxPoints against the sphere around each lane of `centres`.
  Membership(const Point* points, TreeIndices tree_indices, const PointLanes& centres,
             const Radius& radius)
      : tree_indices_(tree_indices) {
    if (radius.exact_in_float) {
      test_points<true>(points, centres, radius);
    } else {
      test_points<false>(points, centres, radius);
    }
    masks_[size()].set(hn::FirstN(kF32Tag, 0));
  }

  std::size_t size() const { return tree_indices_.size(); }
  std::uint32_t get_tree_index(std::size_t i) const { return tree_indices_[i]; }
  // An empty mask follows the last.
  const LaneMask& get_mask(std::size_t i) const { return masks_[i]; }
  // The number of points in each lane's sphere.
  const VecF64& counts() const { return counts_; }

 private:
  // Tests in float. Unless that is exact, it then repeats in double the tests that were too close.
  template <bool IsExact>
  HWY_NOINLINE void test_points(const Point* points, const PointLanes& centres,
                                const Radius radius) {
    const TreeIndices tree_indices = tree_indices_;
    const Vec3<VecF32> from = centres.position();
    std::array<std::uint32_t, kMaxPoints> uncertain;
    std::size_t uncertain_count = 0;
    auto negated_counts = hn::Zero(kI32Tag);
    for (std::size_t i = 0; i < tree_indices.size(); ++i) {
      const Vec3<VecF32> offset = to_vec3<VecF32>(points[tree_indices[i]]) - from;
      const VecF32 squared = dot(offset, offset);
      const MaskF32 inside = squared <= broadcast(radius.inner);
      masks_[i].set(inside);
      negated_counts = negated_counts + to_integers(inside);
      if constexpr (!IsExact) {
        uncertain[uncertain_count] = i;
        uncertain_count +=
            !hn::AllFalse(kF32Tag, hn::AndNot(inside, squared <= broadcast(radius.outer)));
      }
    }
    for (const std::uint32_t i : std::span(uncertain).first(uncertain_count)) {
      const Vec3<VecF64> offset = to_vec3<VecF64>(points[tree_indices[i]]) - to_doubles(from);
      const MaskF32 inside = is_at_most(dot(offset, offset), radius.squared);
      negated_counts = negated_counts + to_integers(inside) - to_integers(masks_[i].get());
      masks_[i].set(inside);
    }
    counts_ = to_doubles(hn::ConvertTo(kF32Tag, hn::Neg(negated_counts)));
  }

  // -1 in each active lane, and 0 in the others.
  static HWY_INLINE hn::Vec<decltype(kI32Tag)> to_integers(MaskF32 mask) {
    return hn::VecFromMask(kI32Tag, hn::RebindMask(kI32Tag, mask));
  }

  // The difference is scaled up, since a tiny excess would underflow to 0 in float.
  static HWY_INLINE MaskF32 is_at_most(const VecF64& value, double limit) {
    constexpr double kScale = 0x1p400;
    return to_floats(mul_add(value, kScale, -kScale * limit)) <= hn::Zero(kF32Tag);
  }

  const TreeIndices tree_indices_;
  VecF64 counts_;
  std::array<LaneMask, kMaxPoints + 1> masks_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
