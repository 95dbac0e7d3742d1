// The normal of a set of points, the same on every instruction set.
#if defined(PCQA_MATH_NORMAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_MATH_NORMAL_INL_H
#undef PCQA_MATH_NORMAL_INL_H
#else
#define PCQA_MATH_NORMAL_INL_H
#endif

#include "core/math/symmetric_eigen3-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

// The axis of the smallest variance, of either sign. Where the two smallest variances are equal, as
// on a line, rounding would select it. It is then the perpendicular to the major axis that is
// nearest to z, or to y if the major axis is within about 40 degrees of z.
PCQA_INLINE Vec3F64 compute_normal(const PrincipalAxes& eigensystem) {
  const Vec3F64& variances = eigensystem.variances;
  const F64 noise = 1e-14 * variances.x;
  const Vec3F64 major =
      select(noise < variances.x - variances.z, eigensystem.axes.x, Vec3F64{1.0, 0.0, 0.0});
  const Vec3F64 preferred =
      select(abs(major.z) < 0.77, Vec3F64{0.0, 0.0, 1.0}, Vec3F64{0.0, 1.0, 0.0});
  const Vec3F64 projection = mul_add(-dot(preferred, major), major, preferred);
  return select(noise < variances.y - variances.z, eigensystem.axes.z,
                (1.0 / sqrt(dot(projection, projection))) * projection);
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
