// Double precision with as many lanes as VecF32 has, so that formulas read as they do for one
// point.
#if defined(PCQA_SIMD_VEC_F64_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SIMD_VEC_F64_INL_H
#undef PCQA_SIMD_VEC_F64_INL_H
#else
#define PCQA_SIMD_VEC_F64_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

constexpr hn::CappedTag<double, std::max<std::size_t>(kLanes / 2, 1)> kF64HalfTag;

// The two halves also give the processor independent work.
struct VecF64 {
  using Half = hn::Vec<decltype(kF64HalfTag)>;

  VecF64() = default;
  HWY_INLINE VecF64(Half low_lanes, Half high_lanes) : low(low_lanes), high(high_lanes) {}
  // Implicit, so that constants can appear in formulas.
  HWY_INLINE VecF64(double value) : low(hn::Set(kF64HalfTag, value)), high(low) {}

  Half low, high;
};

struct MaskF64 {
  hn::Mask<decltype(kF64HalfTag)> low, high;
};

HWY_INLINE VecF64 to_doubles(VecF32 v) {
  const hn::Half<decltype(kF32Tag)> half;
  return {hn::PromoteTo(kF64HalfTag, hn::LowerHalf(half, v)),
          hn::PromoteTo(kF64HalfTag, hn::UpperHalf(half, v))};
}

HWY_INLINE VecF32 to_floats(const VecF64& v) {
  const hn::Half<decltype(kF32Tag)> half;
  return hn::Combine(kF32Tag, hn::DemoteTo(half, v.high), hn::DemoteTo(half, v.low));
}

// Adds the lanes in index order.
HWY_INLINE double reduce_sum(const VecF64& v) {
  std::array<double, kLanes> lanes;
  hn::StoreU(v.low, kF64HalfTag, lanes.data());
  hn::StoreU(v.high, kF64HalfTag, &lanes[lanes.size() / 2]);
  double sum = 0;
  for (std::size_t lane = 0; lane < kLanes; ++lane) sum += lanes[lane];
  return sum;
}

HWY_INLINE VecF64 operator+(const VecF64& a, const VecF64& b) {
  return {a.low + b.low, a.high + b.high};
}
HWY_INLINE VecF64 operator-(const VecF64& a, const VecF64& b) {
  return {a.low - b.low, a.high - b.high};
}
HWY_INLINE VecF64 operator*(const VecF64& a, const VecF64& b) {
  return {a.low * b.low, a.high * b.high};
}
HWY_INLINE VecF64 operator/(const VecF64& a, const VecF64& b) {
  return {a.low / b.low, a.high / b.high};
}
HWY_INLINE VecF64 operator-(const VecF64& a) { return {hn::Neg(a.low), hn::Neg(a.high)}; }
HWY_INLINE MaskF64 operator<(const VecF64& a, const VecF64& b) {
  return {a.low < b.low, a.high < b.high};
}

HWY_INLINE VecF64 sqrt(const VecF64& a) { return {hn::Sqrt(a.low), hn::Sqrt(a.high)}; }
HWY_INLINE VecF64 abs(const VecF64& a) { return {hn::Abs(a.low), hn::Abs(a.high)}; }
HWY_INLINE VecF64 min(const VecF64& a, const VecF64& b) {
  return {hn::Min(a.low, b.low), hn::Min(a.high, b.high)};
}
HWY_INLINE VecF64 max(const VecF64& a, const VecF64& b) {
  return {hn::Max(a.low, b.low), hn::Max(a.high, b.high)};
}

// `value`, negated where `sign` is negative.
HWY_INLINE VecF64 multiply_by_sign(const VecF64& sign, const VecF64& value) {
  const auto bit = hn::SignBit(kF64HalfTag);
  return {value.low ^ (sign.low & bit), value.high ^ (sign.high & bit)};
}

HWY_INLINE VecF64 select(const MaskF64& mask, const VecF64& if_true, const VecF64& if_false) {
  return {hn::IfThenElse(mask.low, if_true.low, if_false.low),
          hn::IfThenElse(mask.high, if_true.high, if_false.high)};
}

// a b + c, for either precision.
HWY_INLINE VecF32 mul_add(VecF32 a, VecF32 b, VecF32 c) { return hn::MulAdd(a, b, c); }
HWY_INLINE VecF64 mul_add(const VecF64& a, const VecF64& b, const VecF64& c) {
  return {hn::MulAdd(a.low, b.low, c.low), hn::MulAdd(a.high, b.high, c.high)};
}

// c - a b
HWY_INLINE VecF64 subtract_product(const VecF64& c, const VecF64& a, const VecF64& b) {
  return {hn::NegMulAdd(a.low, b.low, c.low), hn::NegMulAdd(a.high, b.high, c.high)};
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
