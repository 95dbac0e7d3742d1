// Quantizes coordinates to the cells of a grid.
#if defined(PCQA_SEARCH_KD_TREE_QUANTIZE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KD_TREE_QUANTIZE_INL_H
#undef PCQA_SEARCH_KD_TREE_QUANTIZE_INL_H
#else
#define PCQA_SEARCH_KD_TREE_QUANTIZE_INL_H
#endif

#include "core/simd/vec_f64-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Truncates (coordinates - origin) * scale. In double, no difference of floats overflows.
HWY_INLINE VecU32 quantize_coordinates(VecF32 coordinates, double origin, double scale) {
  const VecF64 scaled = (to_doubles(coordinates) - origin) * scale;
  const hn::Half<decltype(kI32Tag)> half;
  return hn::BitCast(kU32Tag, hn::Combine(kI32Tag, hn::DemoteTo(half, scaled.high),
                                          hn::DemoteTo(half, scaled.low)));
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
