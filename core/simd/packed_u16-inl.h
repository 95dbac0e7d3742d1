// Two 16-bit integers in each 32-bit lane, which one instruction multiplies and adds.
#if defined(PCQA_SIMD_PACKED_U16_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SIMD_PACKED_U16_INL_H
#undef PCQA_SIMD_PACKED_U16_INL_H
#else
#define PCQA_SIMD_PACKED_U16_INL_H
#endif

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

constexpr hn::Repartition<std::uint16_t, decltype(kU32Tag)> kU16Tag;
using VecU16 = hn::Vec<decltype(kU16Tag)>;

// Each channel of two colours, in the low and the high half of each lane. The fourth byte of each
// colour must be 0.
HWY_INLINE Vec3<VecU32> pack_channels_u16(VecU32 first, VecU32 second) {
  const auto low =
      hn::OddEven(hn::BitCast(kU16Tag, hn::ShiftLeft<16>(second)), hn::BitCast(kU16Tag, first));
  const auto high =
      hn::OddEven(hn::BitCast(kU16Tag, second), hn::BitCast(kU16Tag, hn::ShiftRight<16>(first)));
  return {hn::BitCast(kU32Tag, low & hn::Set(kU16Tag, 0xFF)),
          hn::BitCast(kU32Tag, hn::ShiftRight<8>(low)), hn::BitCast(kU32Tag, high)};
}

HWY_INLINE VecU32 sum_u16_pairs(VecU32 v) {
  return (v & hn::Set(kU32Tag, 0xFFFF)) + hn::ShiftRight<16>(v);
}

// Low times low, plus high times high. Each half is below 2^15.
HWY_INLINE VecU32 dot_u16_pairs(VecU32 a, VecU32 b) {
  const hn::Repartition<std::int16_t, decltype(kU32Tag)> halves;
  auto odd_sums = hn::Zero(kI32Tag);
  const auto even_sums = hn::ReorderWidenMulAccumulate(
      kI32Tag, hn::BitCast(halves, a), hn::BitCast(halves, b), hn::Zero(kI32Tag), odd_sums);
  return hn::BitCast(kU32Tag, hn::RearrangeToOddPlusEven(even_sums, odd_sums));
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
