// PointPCA2's formulas: from the moments of two neighbourhoods to one point's 40 samples.
// ColourStatistics and LocalFrame hold the reference's part, which distorted clouds can share.
//
// They are in float, like the moments. Both neighbourhoods go through the same operations, so
// equal ones give exactly the perfect values.
#if defined(PCQA_POINTPCA2_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_POINTPCA2_FORMULAS_INL_H
#undef PCQA_POINTPCA2_FORMULAS_INL_H
#else
#define PCQA_POINTPCA2_FORMULAS_INL_H
#endif

#include <array>
#include <bit>
#include <cstddef>
#include <limits>
#include <numbers>
#include <span>

#include "core/math/shape_descriptors-inl.h"
#include "core/math/symmetric_eigen3-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

constexpr std::size_t kColourSamples = 12;
constexpr std::size_t kGeometrySamples = 28;

// The index of a neighbourhood's anchor among its `k` ordered points. Moments are of offsets from
// the anchor, which keeps them small at any distance from the origin. It is not the nearest point,
// which may be an isolated outlier.
constexpr std::size_t get_anchor_index(std::size_t k) { return (k + 7) / 8; }

// The sums over a neighbourhood in one cloud. Those of colour are integers below 2^24, and so
// exact.
struct NeighbourhoodMoments {
  Vec3F32 nearest, anchor;  // Positions.
  Moments<F32> moments;
  Vec3F32 colour_sums, colour_squares;  // Of Y, Cb and Cr.
};

// Sums of products of the j-th point of `a`, the reference's neighbourhood, and the j-th point of
// `b`, the distorted cloud's.
struct CrossMoments {
  Vec3<Vec3F32> offsets;  // With a row for each of a's coordinates.
  Vec3F32 colours;        // Of each channel with itself.
};

// Turns sums over `count` points into means and covariances, which divide by `count`. Unlike
// MomentNormalizer, it needs no doubles.
class FloatMomentNormalizer {
 public:
  PCQA_INLINE explicit FloatMomentNormalizer(std::size_t count)
      : inverse_(make_constant<F32>(1.0 / count)),
        scale_(make_constant<F32>(1.0 / std::bit_ceil(count))),
        scaled_count_(make_constant<F32>(count) * scale_),
        covariance_factor_(inverse_ / scaled_count_) {}

  PCQA_INLINE Vec3F32 compute_mean(const Vec3F32& sum) const { return inverse_ * sum; }

  // Kahan's difference of products adds back the rounding error of the first product. It loses no
  // digits to cancellation, so the variance of a constant colour is exactly 0.
  PCQA_INLINE F32 compute_covariance(F32 products, F32 sum_a, F32 sum_b) const {
    const F32 rounded = scaled_count_ * products;
    const F32 excess = subtract_product(rounded, scaled_count_, products);
    return (subtract_product(rounded, scale_ * sum_a, sum_b) - excess) * covariance_factor_;
  }

  // For each component alone.
  PCQA_INLINE Vec3F32 compute_covariance(const Vec3F32& products, const Vec3F32& sums_a,
                                         const Vec3F32& sums_b) const {
    return {compute_covariance(products.x, sums_a.x, sums_b.x),
            compute_covariance(products.y, sums_a.y, sums_b.y),
            compute_covariance(products.z, sums_a.z, sums_b.z)};
  }

  PCQA_INLINE Symmetric3<F32> compute_covariance(const Moments<F32>& m) const {
    const auto& [x, y, z] = m.sum;
    const Symmetric3<F32>& p = m.products;
    return {compute_covariance(p.xx, x, x), compute_covariance(p.xy, x, y),
            compute_covariance(p.xz, x, z), compute_covariance(p.yy, y, y),
            compute_covariance(p.yz, y, z), compute_covariance(p.zz, z, z)};
  }

 private:
  F32 inverse_;
  F32 scale_;  // A power of two, which keeps products within the range of the sums.
  F32 scaled_count_;
  F32 covariance_factor_;
};

template <std::size_t Count, typename... Sample>
PCQA_INLINE void store_samples(std::span<F32, Count> out, Sample... samples) {
  static_assert(sizeof...(samples) == Count);
  F32* next = out.data();
  ((*next++ = samples), ...);
}

// 1 where `a` equals `b`, falling to 0 as they diverge.
PCQA_INLINE F32 compute_similarity(F32 a, F32 b, F32 epsilon) {
  return broadcast(1) - abs(a - b) / (abs(a) + abs(b) + epsilon);
}

PCQA_INLINE F32 compute_similarity(F32 a, F32 b) {
  return compute_similarity(a, b, broadcast(kEps));
}

PCQA_INLINE F32 get_min_normal() { return broadcast(std::numeric_limits<float>::min()); }

// 1 minus the correlation: 0 for perfectly correlated values, 1 for uncorrelated ones.
PCQA_INLINE F32 compute_mismatch(F32 variance_a, F32 variance_b, F32 covariance, F32 epsilon) {
  // The product of the variances could overflow or underflow.
  const F32 zero = broadcast(0);
  const F32 larger = max(variance_a, variance_b);
  const F32 max_covariance =
      select(zero < larger, larger * sqrt(min(variance_a, variance_b) / larger), zero);
  return abs(max_covariance - covariance) / (max_covariance + epsilon);
}

struct ColourStatistics {
  PCQA_INLINE ColourStatistics(const NeighbourhoodMoments& neighbourhood,
                               const FloatMomentNormalizer& normalizer)
      : sums(neighbourhood.colour_sums),
        means(normalizer.compute_mean(sums)),
        variances(normalizer.compute_covariance(neighbourhood.colour_squares, sums, sums)),
        omnivariance(compute_omnivariance(variances)),
        entropy(compute_entropy(variances)) {}

  Vec3F32 sums, means, variances;
  F32 omnivariance, entropy;
};

// Predictors 1 to 12.
PCQA_NOINLINE void compute_colour_samples(const ColourStatistics& a,
                                          const NeighbourhoodMoments& moments_b,
                                          const CrossMoments& cross,
                                          const FloatMomentNormalizer& normalizer,
                                          std::span<F32, kColourSamples> out) {
  const ColourStatistics b(moments_b, normalizer);
  const Vec3F32 covariances = normalizer.compute_covariance(cross.colours, a.sums, b.sums);
  const F32 epsilon = broadcast(kEps);
  // clang-format off
  store_samples(out,
      compute_similarity(a.means.x, b.means.x),
      compute_similarity(a.means.y, b.means.y),
      compute_similarity(a.means.z, b.means.z),
      compute_similarity(a.variances.x, b.variances.x),
      compute_similarity(a.variances.y, b.variances.y),
      compute_similarity(a.variances.z, b.variances.z),
      compute_mismatch(a.variances.x, b.variances.x, covariances.x, epsilon),
      compute_mismatch(a.variances.y, b.variances.y, covariances.y, epsilon),
      compute_mismatch(a.variances.z, b.variances.z, covariances.z, epsilon),
      compute_similarity(sum_components(a.variances), sum_components(b.variances)),
      compute_similarity(a.omnivariance, b.omnivariance),
      compute_similarity(a.entropy, b.entropy));
  // clang-format on
}

// The definition's absolute epsilon would outweigh the variances of a cloud in a tiny unit. Below a
// standard deviation of 1e-4 on the major axis it is therefore relative to that axis's variance.
PCQA_INLINE F32 compute_variance_epsilon(F32 major_variance) {
  const F32 relative = max(broadcast(kEps) * major_variance, get_min_normal());
  return select(major_variance < broadcast(1e-8F), relative, broadcast(kEps));
}

// In double, since the squares can exceed the range of float.
PCQA_INLINE F32 compute_length(const Vec3F32& v) {
  const Vec3F64 wide = to_doubles(v);
  return to_floats(sqrt(dot(wide, wide)));
}

// The length of a vector and the absolute values of its components.
struct OffsetMagnitudes {
  PCQA_INLINE explicit OffsetMagnitudes(const Vec3F32& v)
      : length(compute_length(v)), x(abs(v.x)), y(abs(v.y)), z(abs(v.z)) {}

  F32 length, x, y, z;
};

// Descriptors of the variances along the reference's principal axes.
struct ShapeDescriptors {
  PCQA_INLINE explicit ShapeDescriptors(const Vec3F32& axis_variances)
      : variances(clamp_small_eigenvalues(axis_variances)),
        omnivariance(compute_omnivariance(variances)),
        entropy(compute_entropy(variances)),
        ratios(variances) {}

  Vec3F32 variances;
  F32 omnivariance, entropy;
  ShapeRatios ratios;
};

// A neighbourhood's covariance matrix, and its principal axes as rows.
struct PrincipalComponents {
  Symmetric3<F32> covariance;
  Vec3<Vec3F32> axes;
};

// Keeps the eigensolver's squares within the range of float, in any unit.
PCQA_INLINE Symmetric3<F32> divide_by_trace(const Symmetric3<F32>& m) {
  const F32 scale = broadcast(1) / max(m.xx + m.yy + m.zz, get_min_normal());
  return {scale * m.xx, scale * m.xy, scale * m.xz, scale * m.yy, scale * m.yz, scale * m.zz};
}

// Two neighbourhoods take little longer than one.
PCQA_NOINLINE void compute_principal_components(const Moments<F32>& moments_a,
                                                const Moments<F32>& moments_b,
                                                const FloatMomentNormalizer& normalizer,
                                                PrincipalComponents& a, PrincipalComponents& b) {
  const Symmetric3<F32> covariance_a = normalizer.compute_covariance(moments_a);
  const Symmetric3<F32> covariance_b = normalizer.compute_covariance(moments_b);
  a.covariance = covariance_a;
  b.covariance = covariance_b;
  auto eigensystems =
      compute_principal_axes(divide_by_trace(covariance_a), divide_by_trace(covariance_b));
  a.axes = eigensystems[0].axes;
  b.axes = eigensystems[1].axes;
}

// The frame of the reference neighbourhood's principal axes, with its centroid at the origin. Only
// moments are rotated into it, never the points.
struct LocalFrame {
  PCQA_INLINE LocalFrame(const NeighbourhoodMoments& a, const PrincipalComponents& components,
                         const FloatMomentNormalizer& normalizer)
      : axes{canonicalize_sign(components.axes.x), canonicalize_sign(components.axes.y),
             canonicalize_sign(components.axes.z)},
        centroid(normalizer.compute_mean(a.moments.sum)),
        point(axes * ((a.nearest - a.anchor) - centroid)),
        shape(compute_rotated_diagonal(components.covariance)),
        epsilon(compute_variance_epsilon(shape.variances.x)) {}

  template <typename Matrix>
  PCQA_INLINE Vec3F32 compute_rotated_diagonal(const Matrix& m) const {
    return {dot(axes.x, m * axes.x), dot(axes.y, m * axes.y), dot(axes.z, m * axes.z)};
  }

  // The unit vector `axis` in this frame. Normalising it again makes one of the frame's own axes
  // exact.
  PCQA_INLINE Vec3F32 rotate_axis(const Vec3F32& axis) const {
    const Vec3F32 v = canonicalize_sign(axes * axis);
    const F32 length = sqrt(dot(v, v));
    return {v.x / length, v.y / length, v.z / length};
  }

  PCQA_INLINE F32 compute_axis_mismatch(F32 a, F32 b, F32 covariance) const {
    const F32 zero = broadcast(0);
    return compute_mismatch(a, b, select(zero < min(a, b), covariance, zero), epsilon);
  }

  Vec3<Vec3F32> axes;
  Vec3F32 centroid;        // From the anchor.
  OffsetMagnitudes point;  // From the centroid to the nearest point.
  ShapeDescriptors shape;
  F32 epsilon;  // For comparisons of variances.
};

// Predictors 13 to 40. `frame` is that of `a`.
PCQA_NOINLINE void compute_geometry_samples(const NeighbourhoodMoments& a, const LocalFrame& frame,
                                            const NeighbourhoodMoments& b,
                                            const PrincipalComponents& components_b,
                                            const CrossMoments& cross,
                                            const FloatMomentNormalizer& normalizer,
                                            std::span<F32, kGeometrySamples> out) {
  const ShapeDescriptors& shape_a = frame.shape;
  const ShapeDescriptors shape_b(frame.compute_rotated_diagonal(components_b.covariance));

  const Vec3F32& sum_a = a.moments.sum;
  const Vec3F32& sum_b = b.moments.sum;
  const OffsetMagnitudes error(frame.axes * (b.nearest - a.nearest));
  const OffsetMagnitudes point_b(frame.axes * ((b.nearest - a.anchor) - frame.centroid));
  const OffsetMagnitudes centre_b(
      frame.axes * ((b.anchor - a.anchor) + normalizer.compute_mean(sum_b) - frame.centroid));

  const Vec3F32 covariances = frame.compute_rotated_diagonal(Vec3<Vec3F32>{
      normalizer.compute_covariance(cross.offsets.x, {sum_a.x, sum_a.x, sum_a.x}, sum_b),
      normalizer.compute_covariance(cross.offsets.y, {sum_a.y, sum_a.y, sum_a.y}, sum_b),
      normalizer.compute_covariance(cross.offsets.z, {sum_a.z, sum_a.z, sum_a.z}, sum_b)});

  // Between each principal axis of b and the same axis of a.
  const Vec3F32 axis_cosines{frame.rotate_axis(components_b.axes.x).x,
                             abs(frame.rotate_axis(components_b.axes.y).y),
                             frame.rotate_axis(components_b.axes.z).z};
  const F32 one = broadcast(1);
  const F32 angle = acos(min(one, axis_cosines.y));
  // clang-format off
  store_samples(out,
      error.length, error.x, error.y, error.z,
      frame.point.y, frame.point.z,
      point_b.length, point_b.y, point_b.z,
      centre_b.length, centre_b.y, centre_b.z,
      compute_similarity(shape_a.variances.x, shape_b.variances.x, frame.epsilon),
      compute_similarity(shape_a.variances.y, shape_b.variances.y, frame.epsilon),
      compute_similarity(shape_a.variances.z, shape_b.variances.z, frame.epsilon),
      frame.compute_axis_mismatch(shape_a.variances.x, shape_b.variances.x, covariances.x),
      frame.compute_axis_mismatch(shape_a.variances.y, shape_b.variances.y, covariances.y),
      frame.compute_axis_mismatch(shape_a.variances.z, shape_b.variances.z, covariances.z),
      compute_similarity(shape_a.omnivariance, shape_b.omnivariance, frame.epsilon),
      compute_similarity(shape_a.entropy, shape_b.entropy),
      compute_similarity(shape_a.ratios.anisotropy, shape_b.ratios.anisotropy),
      compute_similarity(shape_a.ratios.planarity, shape_b.ratios.planarity),
      compute_similarity(shape_a.ratios.linearity, shape_b.ratios.linearity),
      compute_similarity(shape_a.ratios.surface_variation, shape_b.ratios.surface_variation),
      compute_similarity(shape_a.ratios.sphericity, shape_b.ratios.sphericity),
      one - angle * broadcast(2 / std::numbers::pi_v<float>),
      one - axis_cosines.x,
      one - axis_cosines.z);
  // clang-format on
}

// The same samples where b has the positions of a, at a fraction of the cost.
PCQA_INLINE void compute_equal_geometry_samples(const LocalFrame& frame,
                                                std::span<F32, kGeometrySamples> out) {
  const F32 zero = broadcast(0);
  const F32 one = broadcast(1);
  // Like its similarity, this is not finite if the ratios are not.
  const F32 ratio =
      compute_similarity(frame.shape.ratios.anisotropy, frame.shape.ratios.anisotropy);
  const OffsetMagnitudes& point = frame.point;
  // clang-format off
  store_samples(out,
      zero, zero, zero, zero,
      point.y, point.z,
      point.length, point.y, point.z,
      zero, zero, zero,
      one, one, one,
      zero, zero, zero,
      one, one,
      ratio, ratio, ratio, ratio, ratio,
      one, zero, zero);
  // clang-format on
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
