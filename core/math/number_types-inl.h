// Selects the number types F32 and F64 for formulas, so that one source text serves every target:
//
//   translation unit              F32, F64         namespace
//   defines HWY_TARGET_INCLUDE    VecF32, VecF64   pcqa::HWY_NAMESPACE, for each instruction set
//   any other, in C++ or CUDA     float, double    pcqa::scalar
//
// Templates alone cannot do this, because GCC fixes a template's instruction set where it is
// defined. A file of formulas uses only the operations in core/math/scalar.h, and only C++20, which
// is the newest standard that nvcc accepts.
#if defined(PCQA_MATH_NUMBER_TYPES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_MATH_NUMBER_TYPES_INL_H
#undef PCQA_MATH_NUMBER_TYPES_INL_H
#else
#define PCQA_MATH_NUMBER_TYPES_INL_H
#endif

#include "core/geometry/vec3.h"

#ifdef HWY_TARGET_INCLUDE

#include "core/simd/vec_f32-inl.h"
#include "core/simd/vec_f64-inl.h"

#define PCQA_NAMESPACE HWY_NAMESPACE
#define PCQA_BEFORE_NAMESPACE() HWY_BEFORE_NAMESPACE()
#define PCQA_AFTER_NAMESPACE() HWY_AFTER_NAMESPACE()
#define PCQA_INLINE HWY_INLINE
#define PCQA_NOINLINE HWY_NOINLINE inline

namespace pcqa::HWY_NAMESPACE {

using F32 = VecF32;
using F64 = VecF64;

template <typename T>
concept Real = !Arithmetic<T>;

}  // namespace pcqa::HWY_NAMESPACE

#else

#include "core/math/scalar.h"

#define PCQA_NAMESPACE scalar
#define PCQA_BEFORE_NAMESPACE() static_assert(true)
#define PCQA_AFTER_NAMESPACE() static_assert(true)
#define PCQA_INLINE PCQA_HOST_DEVICE inline
#define PCQA_NOINLINE PCQA_HOST_DEVICE inline

#endif

#endif
