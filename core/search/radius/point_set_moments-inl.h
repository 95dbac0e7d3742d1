// The moments of a set of points, in a form that can be added to another set's.
#if defined(PCQA_SEARCH_RADIUS_POINT_SET_MOMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_POINT_SET_MOMENTS_INL_H
#undef PCQA_SEARCH_RADIUS_POINT_SET_MOMENTS_INL_H
#else
#define PCQA_SEARCH_RADIUS_POINT_SET_MOMENTS_INL_H
#endif

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "core/math/moments-inl.h"
#include "core/search/knn/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Positions in the order of a cloud's tree, where each node is one run.
using TreeIndices = std::span<const std::uint32_t>;

// Three values for each tree index: the point's position or its colour.
struct AttributeView {
  // Integers that differ by no more than this, within a sphere, can be summed exactly in
  // float, kExactTerms at a time.
  static constexpr double kExactSpan = 255;
  static constexpr std::size_t kExactTerms = 256;

  enum class Encoding : std::uint8_t {
    // Any x, y and z. They are subtracted and summed in double, or spheres that hold the same
    // points would differ by rounding.
    kFloats,
    kSmallIntegers,  // x, y and z, which are integers within kExactSpan.
    kPackedColour,   // The three bytes of `colour`.
  };

  // Moves the values of loaded elements to x, y and z.
  HWY_INLINE PointLanes decode(const PointLanes& elements) const {
    if (encoding != Encoding::kPackedColour) return elements;
    const VecU32 bytes = elements.payload;
    return {extract_channel<0>(bytes), extract_channel<1>(bytes), extract_channel<2>(bytes), bytes};
  }

  // Returns the values in x, y and z.
  HWY_INLINE Point get_value(std::size_t tree_index) const {
    const Point& element = in_tree_order[tree_index];
    if (encoding != Encoding::kPackedColour) return element;
    const auto [r, g, b, padding] = element.colour;
    return {static_cast<float>(r), static_cast<float>(g), static_cast<float>(b), {}};
  }

  // The values at `tree_indices`, from `first` on. Unused lanes repeat the last.
  HWY_INLINE PointLanes gather_values(TreeIndices tree_indices, std::size_t first) const {
    std::array<std::uint32_t, kLanes> padded;
    const std::uint32_t* const indices = get_lane_ranks(tree_indices, first, padded);
    return decode(load_records([&](std::size_t lane) { return &in_tree_order[indices[lane]]; }));
  }

  std::span<const Point> in_tree_order;  // If empty, the moments stay 0.
  Encoding encoding = Encoding::kFloats;
};

template <typename T>
HWY_INLINE Vec3<T> to_vec3(const PointLanes& points) {
  const Vec3<VecF32> values{points.x, points.y, points.z};
  if constexpr (std::is_same_v<T, VecF64>) {
    return to_doubles(values);
  } else {
    return values;
  }
}

template <typename T>
HWY_INLINE Vec3<T> to_vec3(const Point& point) {
  if constexpr (std::is_same_v<T, VecF64>) {
    return {point.x, point.y, point.z};
  } else {
    return to_vec3<T>(broadcast(point));
  }
}

// Adds the moments of `count` offsets as they would be with `shift` added to each.
template <typename T, typename From>
HWY_INLINE void add_shifted(Moments<T>& to, const Moments<From>& from, const T& count,
                            const Vec3<T>& shift) {
  const Vec3<T> before{from.sum.x, from.sum.y, from.sum.z};
  const Vec3<T> after = before + count * shift;
  const Symmetric3<From>& p = from.products;
  Symmetric3<T>& q = to.products;
  to.sum = to.sum + after;
  q = {q.xx + (p.xx + shift.x * after.x + before.x * shift.x),
       q.xy + (p.xy + shift.x * after.y + before.x * shift.y),
       q.xz + (p.xz + shift.x * after.z + before.x * shift.z),
       q.yy + (p.yy + shift.y * after.y + before.y * shift.y),
       q.yz + (p.yz + shift.y * after.z + before.y * shift.z),
       q.zz + (p.zz + shift.z * after.z + before.z * shift.z)};
}

// Moments of offsets from a member of the set, so that equal values have exactly no variance.
struct AnchoredMoments {
  static constexpr std::size_t kMaxPoints = AttributeView::kExactTerms * kLanes;

  Point anchor{};
  Moments<double> moments;

  // For at most kMaxPoints.
  static HWY_INLINE AnchoredMoments compute_moments(const AttributeView& values,
                                                    TreeIndices tree_indices) {
    if (values.in_tree_order.empty()) return {};
    using enum AttributeView::Encoding;
    if (values.encoding == kFloats) return accumulate_as<kFloats>(values, tree_indices);
    return values.encoding == kSmallIntegers ? accumulate_as<kSmallIntegers>(values, tree_indices)
                                             : accumulate_as<kPackedColour>(values, tree_indices);
  }

  HWY_INLINE void add(const AnchoredMoments& other, double count) {
    add_shifted(moments, other.moments, count,
                {double{other.anchor.x} - anchor.x, double{other.anchor.y} - anchor.y,
                 double{other.anchor.z} - anchor.z});
  }

 private:
  template <AttributeView::Encoding Encoding>
  static HWY_NOINLINE AnchoredMoments accumulate_as(const AttributeView& view,
                                                    TreeIndices tree_indices) {
    using T = std::conditional_t<Encoding == AttributeView::Encoding::kFloats, VecF64, VecF32>;
    const AttributeView values{view.in_tree_order, Encoding};
    // Unused lanes repeat the last point, so with it as the anchor they add nothing.
    const Point last = values.get_value(tree_indices.back());
    const Vec3<T> origin = to_vec3<T>(last);
    Moments<T> sums;
    for (std::size_t i = 0; i < tree_indices.size(); i += kLanes) {
      sums.add(to_vec3<T>(values.gather_values(tree_indices, i)) - origin);
    }
    const auto& [x, y, z] = sums.sum;
    const Symmetric3<T>& p = sums.products;
    return {last,
            {{sum_lanes(x), sum_lanes(y), sum_lanes(z)},
             {sum_lanes(p.xx), sum_lanes(p.xy), sum_lanes(p.xz), sum_lanes(p.yy), sum_lanes(p.yz),
              sum_lanes(p.zz)}}};
  }

  static HWY_INLINE double sum_lanes(VecF32 lanes) { return sum_lanes(to_doubles(lanes)); }
  static HWY_INLINE double sum_lanes(const VecF64& wide) {
    return hn::GetLane(hn::SumOfLanes(kF64HalfTag, wide.low + wide.high));
  }
};

struct PointSetMoments {
  double count = 0;
  AnchoredMoments position;
  AnchoredMoments colour;

  HWY_INLINE void add(const PointSetMoments& other) {
    if (other.count == 0) return;
    if (count == 0) {
      *this = other;
      return;
    }
    count += other.count;
    position.add(other.position, other.count);
    colour.add(other.colour, other.count);
  }
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
