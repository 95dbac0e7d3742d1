// Horizontal reductions over the lanes of one vector.
#if defined(PCQA_SIMD_REDUCE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SIMD_REDUCE_INL_H
#undef PCQA_SIMD_REDUCE_INL_H
#else
#define PCQA_SIMD_REDUCE_INL_H
#endif

#include <array>
#include <cstdint>

#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE float reduce_min(VecF32 v) { return hn::GetLane(hn::MinOfLanes(kF32Tag, v)); }
HWY_INLINE float reduce_max(VecF32 v) { return hn::GetLane(hn::MaxOfLanes(kF32Tag, v)); }

// Bit i of the result is lane i of `mask`.
HWY_INLINE std::uint32_t get_mask_bits(MaskF32 mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(kF32Tag, mask, bytes.data());
  return kLanes > 8 ? bytes[0] | bytes[1] << 8 : bytes[0];
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
