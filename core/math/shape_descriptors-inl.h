// Descriptors of three variances, which both PointPCA metrics use.
#if defined(PCQA_MATH_SHAPE_DESCRIPTORS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_MATH_SHAPE_DESCRIPTORS_INL_H
#undef PCQA_MATH_SHAPE_DESCRIPTORS_INL_H
#else
#define PCQA_MATH_SHAPE_DESCRIPTORS_INL_H
#endif

#include <limits>

#include "core/math/moments-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

// MATLAB's `eps`, which the metrics add to avoid dividing by zero.
constexpr float kEps = std::numeric_limits<double>::epsilon();

PCQA_INLINE F32 sum_components(const Vec3<F32>& v) { return v.x + v.y + v.z; }

PCQA_INLINE F32 compute_entropy(const Vec3<F32>& v) {
  const F32 eps = broadcast(kEps);
  return -dot(v, Vec3<F32>{log(v.x + eps), log(v.y + eps), log(v.z + eps)});
}

// The cube root of the product. Fractions of the sum keep the product in float's range, in any
// unit.
PCQA_INLINE F32 compute_omnivariance(const Vec3<F32>& v) {
  const F32 sum = sum_components(v);
  const Vec3<F32> fractions = (broadcast(1) / sum) * v;
  const F32 product = fractions.x * fractions.y * fractions.z;
  return select(broadcast(0) < product, sum * cube_root(product), broadcast(0));
}

// The ratios are not finite where the first variance is 0.
struct ShapeRatios {
  PCQA_INLINE explicit ShapeRatios(const Vec3<F32>& v)
      : anisotropy((v.x - v.z) / v.x),
        planarity((v.y - v.z) / v.x),
        linearity((v.x - v.y) / v.x),
        surface_variation(v.z / sum_components(v)),
        sphericity(v.z / v.x) {}

  F32 anisotropy, planarity, linearity, surface_variation, sphericity;
};

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
