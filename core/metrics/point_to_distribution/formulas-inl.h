// The point-to-distribution formulas: Mahalanobis distances of a point from its neighbours.
#if defined(PCQA_METRICS_POINT_TO_DISTRIBUTION_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_POINT_TO_DISTRIBUTION_FORMULAS_INL_H
#undef PCQA_METRICS_POINT_TO_DISTRIBUTION_FORMULAS_INL_H
#else
#define PCQA_METRICS_POINT_TO_DISTRIBUTION_FORMULAS_INL_H
#endif

#include "core/cloud/luma.h"
#include "core/math/moments-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

// The geometry formulas use no fused multiply-add. A nearly planar covariance amplifies rounding
// errors, so they must be the same on every instruction set.
PCQA_INLINE void add_outer_square(const Vec3F64& v, Symmetric3<F64>& s) {
  s = {s.xx + v.x * v.x, s.xy + v.x * v.y, s.xz + v.x * v.z,
       s.yy + v.y * v.y, s.yz + v.y * v.z, s.zz + v.z * v.z};
}

// `c` is the offset from the point to the centroid of its `k` neighbours, and `s` their scatter
// matrix. The result is negative if the determinant of their covariance is below `min_determinant`.
PCQA_INLINE F64 compute_mahalanobis_distance(const Vec3F64& c, const Symmetric3<F64>& s, double k,
                                             double min_determinant) {
  const Symmetric3<F64> adjugate{s.yy * s.zz - s.yz * s.yz, s.xz * s.yz - s.xy * s.zz,
                                 s.xy * s.yz - s.xz * s.yy, s.xx * s.zz - s.xz * s.xz,
                                 s.xy * s.xz - s.xx * s.yz, s.xx * s.yy - s.xy * s.xy};
  const F64 determinant = s.xx * adjugate.xx + s.xy * adjugate.xy + s.xz * adjugate.xz;
  const F64 form =
      adjugate.xx * c.x * c.x + adjugate.yy * c.y * c.y + adjugate.zz * c.z * c.z +
      2.0 * (adjugate.xy * c.x * c.y + adjugate.xz * c.x * c.z + adjugate.yz * c.y * c.z);
  return select(determinant < min_determinant * k * k * k, F64(-1.0),
                sqrt(k * abs(form) / determinant));
}

// BT.709 luma times kLumaScale, which is an integer that float holds exactly.
PCQA_INLINE F32 compute_scaled_luma(const Vec3<F32>& rgb) {
  return dot(rgb, Vec3<F32>{broadcast(kRedLuma), broadcast(kGreenLuma), broadcast(kBlueLuma)});
}

// `sum` and `squares` are of the neighbours' luma, and `value` is the point's. All are offsets from
// one neighbour's, so equal neighbours have a variance of exactly 0.
PCQA_INLINE F64 compute_luminance_distance(const F64& value, const F64& sum, const F64& squares,
                                           const MomentNormalizer& count) {
  return select(0.0 < squares,
                abs(value - count.mean(sum)) / sqrt(count.covariance(squares, sum, sum)),
                min(abs(value), F64(1.0)));
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
