// Single-precision functions of VecF32, with the names that their scalar counterparts have.
#if defined(PCQA_SIMD_VEC_F32_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SIMD_VEC_F32_INL_H
#undef PCQA_SIMD_VEC_F32_INL_H
#else
#define PCQA_SIMD_VEC_F32_INL_H
#endif

#include <hwy/contrib/math/math-inl.h>

#include "core/simd/vec_f64-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE VecF32 operator-(VecF32 a) { return hn::Neg(a); }
HWY_INLINE VecF32 abs(VecF32 a) { return hn::Abs(a); }
HWY_INLINE VecF32 sqrt(VecF32 a) { return hn::Sqrt(a); }
HWY_INLINE VecF32 min(VecF32 a, VecF32 b) { return hn::Min(a, b); }
HWY_INLINE VecF32 max(VecF32 a, VecF32 b) { return hn::Max(a, b); }
HWY_INLINE VecF32 log(VecF32 a) { return hn::Log(kF32Tag, a); }
HWY_INLINE VecF32 acos(VecF32 a) { return hn::Acos(kF32Tag, a); }

HWY_INLINE VecF32 select(MaskF32 mask, VecF32 if_true, VecF32 if_false) {
  return hn::IfThenElse(mask, if_true, if_false);
}

// c - a b, without rounding the product.
HWY_INLINE VecF32 subtract_product(VecF32 c, VecF32 a, VecF32 b) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(a, b, c);
#else
  return to_floats(to_doubles(c) - to_doubles(a) * to_doubles(b));
#endif
}

// `value`, negated where `sign` is negative.
HWY_INLINE VecF32 multiply_by_sign(VecF32 sign, VecF32 value) {
  return value ^ (sign & hn::SignBit(kF32Tag));
}

// `value` is in (0, 1). A third of a float's bit pattern approximates its cube root, and each step
// of Halley's method triples the number of correct digits.
HWY_INLINE VecF32 cube_root(VecF32 value) {
  constexpr float kScale = 0x1p48F;               // Prevents underflow in the iteration.
  constexpr float kGuessOffset = 709'921'088.0F;  // Near two thirds of the bits of 1.0F.
  const VecF32 v = value * broadcast(kScale);
  const VecF32 bits = hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, v));
  VecF32 root = hn::BitCast(
      kF32Tag, hn::ConvertTo(kI32Tag, mul_add(bits, broadcast(1.0F / 3), broadcast(kGuessOffset))));
#pragma GCC unroll 2
  for (int step = 0; step < 2; ++step) {
    const VecF32 cube = root * root * root;
    root = mul_add((v - cube) / mul_add(cube, broadcast(2), v), root, root);
  }
  return root * broadcast(0x1p-16F);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
