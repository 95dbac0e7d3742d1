// The moments of the boundary points that each sphere of a group holds, summed in its own lane.
#if defined(PCQA_SEARCH_RADIUS_MEMBER_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_MEMBER_SUMS_INL_H
#undef PCQA_SEARCH_RADIUS_MEMBER_SUMS_INL_H
#else
#define PCQA_SEARCH_RADIUS_MEMBER_SUMS_INL_H
#endif

#include <algorithm>
#include <bit>

#include "core/search/radius/membership-inl.h"
#include "core/simd/packed_u16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Moments of the offsets of `values` from each lane of `origin`.
template <typename T>
HWY_NOINLINE Moments<T> sum_members(const Point* values, const Membership& members,
                                    const PointLanes& origin) {
  const Vec3<T> from = to_vec3<T>(origin);
  Moments<T> sums;
  for (std::size_t i = 0; i < members.size(); ++i) {
    const Vec3<T> offset = to_vec3<T>(values[members.get_tree_index(i)]) - from;
    sums.add(members.get_mask(i).zero_inactive_lanes(offset));
  }
  return {sums.sum, sums.products};  // Summing in the result itself would keep it in memory.
}

// Moments of the 8-bit colours of `points`, from black. Each multiplication serves two points,
// and each of the three sums is in two 16-bit halves.
inline HWY_NOINLINE Moments<VecU32> sum_colour_pairs(const Point* points,
                                                     const Membership& members) {
  const auto load = [&](std::size_t i, std::size_t mask) HWY_ATTR {
    const auto colour = std::bit_cast<float>(points[members.get_tree_index(i)].colour);
    return hn::BitCast(kU32Tag, members.get_mask(mask).zero_inactive_lanes(broadcast(colour)));
  };
  Vec3<VecU32> s{};
  Symmetric3<VecU32> p{};
  for (std::size_t i = 0, last = members.size() - 1; i <= last; i += 2) {
    const Vec3<VecU32> v = pack_channels_u16(load(i, i), load(std::min(i + 1, last), i + 1));
    s = s + v;
    p = {p.xx + dot_u16_pairs(v.x, v.x), p.xy + dot_u16_pairs(v.x, v.y),
         p.xz + dot_u16_pairs(v.x, v.z), p.yy + dot_u16_pairs(v.y, v.y),
         p.yz + dot_u16_pairs(v.y, v.z), p.zz + dot_u16_pairs(v.z, v.z)};
  }
  return {s, p};
}

// `moments` are from sum_colour_pairs. Converting them there would make GCC spill its accumulators.
HWY_INLINE Moments<VecF64> convert_colour_pairs(const Moments<VecU32>& moments) {
  const auto convert = [](VecU32 v) HWY_ATTR {
    return to_doubles(hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, v)));
  };
  const auto& [s, p] = moments;
  return {
      {convert(sum_u16_pairs(s.x)), convert(sum_u16_pairs(s.y)), convert(sum_u16_pairs(s.z))},
      {convert(p.xx), convert(p.xy), convert(p.xz), convert(p.yy), convert(p.yz), convert(p.zz)}};
}

// Adds the moments of the offsets of `attribute` from each lane of `origin` to `total`.
HWY_INLINE void add_members(const AttributeView& attribute, const Membership& members,
                            const PointLanes& origin, Moments<VecF64>& total) {
  if (attribute.in_tree_order.empty()) return;
  const Point* const values = attribute.in_tree_order.data();
  if (attribute.encoding == AttributeView::Encoding::kPackedColour) {
    return add_shifted(total, convert_colour_pairs(sum_colour_pairs(values, members)),
                       members.counts(), Vec3<VecF64>{} - to_vec3<VecF64>(origin));
  }
  const Moments<VecF64> more = attribute.encoding == AttributeView::Encoding::kSmallIntegers
                                   ? to_doubles(sum_members<VecF32>(values, members, origin))
                                   : sum_members<VecF64>(values, members, origin);
  const Symmetric3<VecF64>& p = more.products;
  const Symmetric3<VecF64>& q = total.products;
  total = {total.sum + more.sum,
           {q.xx + p.xx, q.xy + p.xy, q.xz + p.xz, q.yy + p.yy, q.yz + p.yz, q.zz + p.zz}};
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
