// PCQM's formulas: the colour conversion, and the eight samples of a neighbourhood.
#if defined(PCQA_METRICS_PCQM_FORMULAS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_METRICS_PCQM_FORMULAS_INL_H
#undef PCQA_METRICS_PCQM_FORMULAS_INL_H
#else
#define PCQA_METRICS_PCQM_FORMULAS_INL_H
#endif

#include <array>

#include "core/math/moments-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

// One of CIELAB's three responses: a row of the RGB to XYZ matrix over the white point, compressed.
PCQA_INLINE F32 compute_cielab_response(const Vec3<F32>& rgb, const Vec3d& row, double white) {
  const Vec3f scaled = vec3_cast<float>(Vec3d{row.x / white, row.y / white, row.z / white});
  const F32 v = dot(rgb, Vec3<F32>{broadcast(scaled.x), broadcast(scaled.y), broadcast(scaled.z)});
  return select(broadcast(0.008856F) < v, cube_root(v),
                mul_add(v, broadcast(841.0F / 108), broadcast(4.0F / 29)));
}

// CIELAB, with the authors' matrix and white point.
PCQA_INLINE Vec3<F32> convert_linear_rgb_to_cielab(const Vec3<F32>& rgb) {
  const F32 x = compute_cielab_response(rgb, {0.412396, 0.357583, 0.180493}, 0.950456);
  const F32 y = compute_cielab_response(rgb, {0.212586, 0.71517, 0.0722005}, 1);
  const F32 z = compute_cielab_response(rgb, {0.0192972, 0.119184, 0.950497}, 1.088754);
  return {mul_add(y, broadcast(116), broadcast(-16)), broadcast(500) * (x - y),
          broadcast(200) * (y - z)};
}

struct Chromaticity {
  F32 a, b;
};

// LAB2000HL's a and b, from CIELAB's. It is a Fourier series in the hue angle, fitted to Lissner
// and Urban's table, which has no closed form.
PCQA_INLINE Chromaticity convert_chromaticity(F32 a, F32 b) {
  // The coefficients of 1, cos h, sin h, ... cos 4h, sin 4h, in the terms of a and b that are
  // linear and quadratic in the compressed chroma.
  constexpr std::array<std::array<float, 9>, 4> kSeries{{
      {1.22F, 26.85F, -0.81F, -1.02F, -1.40F, 0.65F, 0.92F, 0.58F, 0.44F},
      {-1.51F, -2.46F, 0.97F, 2.62F, 2.21F, 0.00F, -0.96F, -0.74F, -0.79F},
      {0.30F, 0.38F, 25.33F, -0.13F, -0.32F, -0.28F, 1.05F, -0.34F, 0.94F},
      {-0.13F, -0.06F, -1.62F, 0.17F, 0.45F, -0.43F, -0.54F, 0.69F, -0.54F},
  }};
  const F32 chroma = sqrt(mul_add(a, a, b * b));
  const F32 inverse_chroma = broadcast(1) / max(chroma, broadcast(1e-20F));
  std::array<F32, 9> basis{broadcast(1), a * inverse_chroma, b * inverse_chroma};
  for (std::size_t i = 3; i < basis.size(); i += 2) {
    basis[i] = basis[i - 2] * basis[1] - basis[i - 1] * basis[2];
    basis[i + 1] = basis[i - 1] * basis[1] + basis[i - 2] * basis[2];
  }
  std::array<F32, 4> terms;
  for (std::size_t term = 0; term < terms.size(); ++term) {
    terms[term] = broadcast(0);
    for (std::size_t i = 0; i < basis.size(); ++i)
      terms[term] = mul_add(basis[i], broadcast(kSeries[term][i]), terms[term]);
  }
  const F32 c = log(mul_add(chroma, broadcast(0.045F), broadcast(1)));
  return {c * mul_add(c, terms[1], terms[0]), c * mul_add(c, terms[3], terms[2])};
}

PCQA_INLINE F32 compute_chroma(const Chromaticity& colour) {
  return sqrt(mul_add(colour.a, colour.a, colour.b * colour.b));
}

PCQA_INLINE F32 compute_hue_difference(const Chromaticity& p, const Chromaticity& q) {
  const F32 a = p.a - q.a, b = p.b - q.b, chroma = compute_chroma(p) - compute_chroma(q);
  return sqrt(max(a * a + b * b - chroma * chroma, broadcast(0)));
}

// The offset to a point's projection: `height` along `axis`, unless its nearest point is nearer.
PCQA_INLINE Vec3F64 select_projection(const F64& height, const Vec3F64& axis,
                                      const Vec3F64& to_nearest) {
  return select(dot(to_nearest, to_nearest) < height * height, to_nearest, height * axis);
}

// exp(-2 d^2 / R^2), to within 1e-5: a monic minimax cubic in a multiple of d^2, squared four
// times. The cubic decreases, and is clamped at 0.
PCQA_INLINE F32 compute_gaussian_weight(F32 squared_distance, F32 inverse_squared_radius) {
  const F32 s = squared_distance * (inverse_squared_radius * broadcast(0.0660939853F));
  const F32 linear = mul_add(broadcast(1.77985844F) - s, s, broadcast(-1.89109216F));
  const F32 value = max(mul_add(linear, s, broadcast(0.999999652F)), broadcast(0));
  const F32 squared = value * value;
  const F32 fourth = squared * squared;
  const F32 eighth = fourth * fourth;
  return eighth * eighth;
}

// A weighted sum of values and of their squares.
template <typename T>
struct PowerSums {
  T values, squares;

  PCQA_INLINE void add(const T& weight, const T& value) {
    const T weighted = weight * value;
    values = values + weighted;
    squares = mul_add(weighted, value, squares);
  }

  PCQA_INLINE void add(const T& value) {
    values = values + value;
    squares = mul_add(value, value, squares);
  }
};

// One cloud's sums over a neighbourhood. Curvature and lightness are offsets from the centre's.
template <typename T>
struct PcqmCloudSums {
  T weight;
  PowerSums<T> curvature, lightness;
  T chroma;

  PCQA_INLINE void add(const T& point_weight, const T& curvature_offset, const T& lightness_offset,
                       const T& point_chroma) {
    weight = weight + point_weight;
    curvature.add(point_weight, curvature_offset);
    lightness.add(point_weight, lightness_offset);
    chroma = mul_add(point_weight, point_chroma, chroma);
  }
};

// The sums that involve both clouds. The first three use the reference's weights, the others none.
template <typename T>
struct PcqmJointSums {
  T distorted_curvature, curvature_products, hue_difference;
  T count;
  PowerSums<T> reference_lightness, distorted_lightness;
  T lightness_products;
};

struct MeanAndDeviation {
  F64 mean, deviation;
};

PCQA_INLINE MeanAndDeviation summarize_sums(const PowerSums<F64>& sums, const F64& weight) {
  const F64 mean = sums.values / weight;
  return {mean, sqrt(max(sums.squares / weight - mean * mean, F64(0.0)))};
}

PCQA_INLINE F64 saturate_difference(double coefficient, const F64& difference) {
  const F64 scaled = coefficient * difference * difference;
  return scaled / (scaled + 1.0);
}

// The values at the centre of a neighbourhood that its sums are offsets from.
struct PcqmCentre {
  F32 curvature, lightness;
};

// f1 to f8. `a` is the reference and `b` the distorted cloud.
PCQA_INLINE std::array<F64, 8> compute_pcqm_samples(const PcqmCloudSums<F64>& a,
                                                    const PcqmCloudSums<F64>& b,
                                                    const PcqmJointSums<F64>& joint,
                                                    const PcqmCentre& centre_a,
                                                    const PcqmCentre& centre_b) {
  const MeanAndDeviation ka = summarize_sums(a.curvature, a.weight),
                         kb = summarize_sums(b.curvature, b.weight);
  const MeanAndDeviation la = summarize_sums(a.lightness, a.weight),
                         lb = summarize_sums(b.lightness, b.weight);
  const MeanAndDeviation ua = summarize_sums(joint.reference_lightness, joint.count),
                         ub = summarize_sums(joint.distorted_lightness, joint.count);
  const F64 mean_ka = ka.mean + to_doubles(centre_a.curvature),
            mean_kb = kb.mean + to_doubles(centre_b.curvature);
  const F64 mean_la = la.mean + to_doubles(centre_a.lightness),
            mean_lb = lb.mean + to_doubles(centre_b.lightness);
  const F64 curvature_covariance =
      (joint.curvature_products - ka.mean * joint.distorted_curvature) / a.weight;
  const F64 lightness_covariance = joint.lightness_products / joint.count - ua.mean * ub.mean;
  const F64 curvature_product = ka.deviation * kb.deviation;
  const F64 lightness_product = ua.deviation * ub.deviation;
  const F64 contrast = la.deviation - lb.deviation;
  return {abs(mean_ka - mean_kb) / (max(mean_ka, mean_kb) + 1.0),
          abs(ka.deviation - kb.deviation) / (max(ka.deviation, kb.deviation) + 1.0),
          min(abs(curvature_product - curvature_covariance) / (curvature_product + 1.0), F64(1.0)),
          saturate_difference(0.002, mean_la - mean_lb),
          contrast * contrast / (la.deviation * la.deviation + lb.deviation * lb.deviation + 0.1),
          max(lightness_product - lightness_covariance, F64(0.0)) / (lightness_product + 0.1),
          saturate_difference(0.002, a.chroma / a.weight - b.chroma / b.weight),
          saturate_difference(0.008, joint.hue_difference / a.weight)};
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
