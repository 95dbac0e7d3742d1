// PointPCA's formulas: from the moments of a point's support region to its 23 descriptors.
#if defined(PCQA_METRICS_POINTPCA_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_POINTPCA_FORMULAS_INL_H
#undef PCQA_METRICS_POINTPCA_FORMULAS_INL_H
#else
#define PCQA_METRICS_POINTPCA_FORMULAS_INL_H
#endif

#include <array>

#include "core/math/normal-inl.h"
#include "core/math/shape_descriptors-inl.h"
#include "core/metrics/pointpca/predictors.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

// 1 minus a component of the normal. A component within 1e-6 of 1 or -1 is rounded to that value.
PCQA_INLINE F32 compute_parallelity(const F64& component) {
  return to_floats(1.0 -
                   select(abs(component) < 1 - 1e-6, component, multiply_by_sign(component, 1.0)));
}

// Descriptors 1 to 15, and a 0. The moments are of offsets from the point itself.
PCQA_NOINLINE std::array<F32, pointpca::kGeometryDescriptors + 1> compute_geometry_descriptors(
    const Moments<F64>& moments, const MomentNormalizer& count, double length_scale) {
  const PrincipalAxes eigensystem = compute_principal_axes(count.covariance(moments));
  const Vec3F64 variances =
      F64(length_scale * length_scale) * clamp_small_eigenvalues(eigensystem.variances);
  const Vec3F64 normal = canonicalize_sign(compute_normal(eigensystem));
  const F64 roughness =
      select(0.0 < variances.z, length_scale * abs(dot(count.mean(moments.sum), normal)), 0.0);
  const Vec3<F32> l = to_floats(variances);
  const ShapeRatios shape(l);
  // Subtracted in double, or nearly equal eigenvalues would give deviations of rounding noise.
  const F32 linearity = to_floats(variances.x - variances.y) / l.x;
  const F32 planarity = to_floats(variances.y - variances.z) / l.x;
  const F32 anisotropy = to_floats(variances.x - variances.z) / l.x;
  // clang-format off
  return {l.x, l.y, l.z, sum_components(l),
          linearity, planarity, shape.sphericity, anisotropy,
          compute_omnivariance(l), compute_entropy(l), shape.surface_variation, to_floats(roughness),
          compute_parallelity(normal.x), compute_parallelity(normal.y), compute_parallelity(normal.z), broadcast(0)};
  // clang-format on
}

// Descriptors 16 to 23.
PCQA_NOINLINE std::array<F32, pointpca::kColourDescriptors> compute_colour_descriptors(
    const Vec3<F32>& colour, const Moments<F64>& moments, const MomentNormalizer& count) {
  const Vec3<F32> t = to_floats(
      clamp_small_eigenvalues(compute_principal_axes(count.covariance(moments)).variances));
  return {colour.x, colour.y, colour.z, t.x, t.y, t.z, sum_components(t), compute_entropy(t)};
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
