// Eigenvalues and eigenvectors of covariance matrices, in closed form.
#if defined(PCQA_MATH_SYMMETRIC_EIGEN3_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_MATH_SYMMETRIC_EIGEN3_INL_H
#undef PCQA_MATH_SYMMETRIC_EIGEN3_INL_H
#else
#define PCQA_MATH_SYMMETRIC_EIGEN3_INL_H
#endif

#include <array>

#include "core/math/moments-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

template <Real T>
struct Eigensystem {
  Vec3<T> variances;   // The eigenvalues, descending.
  Vec3<Vec3<T>> axes;  // Their unit eigenvectors, of either sign.
};

using PrincipalAxes = Eigensystem<F64>;

// Added to lengths to prevent division by zero. Its square does not underflow.
template <Real T>
PCQA_INLINE T get_tiny_length() {
  return make_constant<T>(std::is_same_v<T, F32> ? 1e-18 : 1e-150);
}

// Values below a millionth of the largest are rounding noise, which ratios would amplify.
template <Real T>
PCQA_INLINE Vec3<T> clamp_small_eigenvalues(const Vec3<T>& v) {
  const T zero = make_constant<T>(0);
  const T floor = make_constant<T>(1e-6) * max(max(v.x, v.y), max(v.z, zero));
  return {select(v.x < floor, zero, v.x), select(v.y < floor, zero, v.y),
          select(v.z < floor, zero, v.z)};
}

// Makes the largest component positive. Of those within 1e-4 of the largest, the first decides.
template <Real T>
PCQA_INLINE Vec3<T> canonicalize_sign(const Vec3<T>& v) {
  const T threshold = max(max(abs(v.x), abs(v.y)), abs(v.z)) - make_constant<T>(1e-4);
  const T leading = select(abs(v.x) < threshold, select(abs(v.y) < threshold, v.z, v.y), v.x);
  return {multiply_by_sign(leading, v.x), multiply_by_sign(leading, v.y),
          multiply_by_sign(leading, v.z)};
}

// The matrix minus its mean eigenvalue, scaled so that its eigenvalues solve e^3 - 3 e =
// determinant.
template <Real T>
PCQA_INLINE Symmetric3<T> compute_normalised_deviator(const Symmetric3<T>& m) {
  const T third = make_constant<T>(1.0 / 3);
  const T mean = (m.xx + m.yy + m.zz) * third;
  const Vec3<T> diagonal{m.xx - mean, m.yy - mean, (mean - m.xx) + (mean - m.yy)};
  const Vec3<T> off_diagonal{m.xy, m.xz, m.yz};
  const T norm = sqrt(mul_add(dot(off_diagonal, off_diagonal), third,
                              dot(diagonal, diagonal) * make_constant<T>(1.0 / 6)));
  const T scale = make_constant<T>(1) / (norm + get_tiny_length<T>());
  return {scale * diagonal.x, scale * m.xy, scale * m.xz,
          scale * diagonal.y, scale * m.yz, scale * diagonal.z};
}

// The eigenvalue of a normalised deviator that is farthest from the other two: its magnitude lies
// between sqrt(3) and 2. A fitted parabola is within 0.002 of it, and one step of Halley's method
// within 1e-8.
template <Real T>
PCQA_INLINE T compute_isolated_eigenvalue(const Symmetric3<T>& m) {
  const T determinant =
      dot(Vec3<T>{m.xx, m.xy, m.xz}, Vec3<T>{subtract_product(m.yy * m.zz, m.yz, m.yz),
                                             subtract_product(m.xz * m.yz, m.xy, m.zz),
                                             subtract_product(m.xy * m.yz, m.xz, m.yy)});
  const T magnitude = abs(determinant);
  const T three = make_constant<T>(3);
  const T guess = mul_add(mul_add(magnitude, make_constant<T>(-0.013375), make_constant<T>(0.1607)),
                          magnitude, make_constant<T>(1.7320508));
  const T reduced = mul_add(guess, guess, make_constant<T>(-3));
  const T error = mul_add(reduced, guess, -magnitude);
  const T slope = mul_add(reduced, three, make_constant<T>(6));
  const T step = error * slope / subtract_product(slope * slope, three * guess, error);
  return multiply_by_sign(determinant, guess - step);
}

// For a simple eigenvalue, each column of the adjugate of (m - value) lies along the eigenvector.
template <Real T>
PCQA_INLINE Vec3<T> compute_eigenvector(const Symmetric3<T>& m, const T& value) {
  const Vec3<T> d{m.xx - value, m.yy - value, m.zz - value};
  const Symmetric3<T> a{
      subtract_product(d.y * d.z, m.yz, m.yz),  subtract_product(m.xz * m.yz, m.xy, d.z),
      subtract_product(m.xy * m.yz, m.xz, d.y), subtract_product(d.x * d.z, m.xz, m.xz),
      subtract_product(m.xy * m.xz, m.yz, d.x), subtract_product(d.x * d.y, m.xy, m.xy)};
  const Vec3<T> longest =
      select(max(a.xx, a.yy) < a.zz, Vec3<T>{a.xz, a.yz, a.zz},
             select(a.xx < a.yy, Vec3<T>{a.xy, a.yy, a.yz}, Vec3<T>{a.xx, a.xy, a.xz}));
  return (make_constant<T>(1) / sqrt(dot(longest, longest))) * longest;
}

// Two unit vectors that are orthogonal to each other and to the unit vector `v` (Duff et al.,
// 2017).
template <Real T>
PCQA_INLINE std::array<Vec3<T>, 2> compute_orthonormal_basis(const Vec3<T>& v) {
  const T sign = multiply_by_sign(v.z, make_constant<T>(1));
  const T scale = make_constant<T>(-1) / (sign + v.z);
  const T mixed = v.x * v.y * scale;
  return {{{mul_add(v.x * v.x, scale, sign), mixed, -v.x},
           {mixed, mul_add(v.y * v.y, scale, sign), -v.y}}};
}

// Given the isolated eigenvalue and its eigenvector, diagonalises `m` in the orthogonal plane.
template <Real T>
PCQA_INLINE Eigensystem<T> complete_eigensystem(const Symmetric3<T>& m, const T& isolated_value,
                                                const Vec3<T>& isolated_axis) {
  const T zero = make_constant<T>(0);
  const T half = make_constant<T>(0.5);
  const auto [u, v] = compute_orthonormal_basis(isolated_axis);
  const Vec3<T> m_u = m * u;
  const T uu = dot(u, m_u);
  const T uv = dot(v, m_u);
  const T vv = dot(v, m * v);
  const T centre = half * (uu + vv);
  const T skew = half * (uu - vv);
  const T radius = sqrt(mul_add(skew, skew, uv * uv));
  const T adjacent = abs(skew) + radius + get_tiny_length<T>();
  const T scale = make_constant<T>(1) / sqrt(mul_add(adjacent, adjacent, uv * uv));
  const T cosine = scale * select(skew < zero, uv, adjacent);
  const T sine = scale * select(skew < zero, adjacent, uv);
  const Vec3<T> major = mul_add(cosine, u, sine * v);
  const Vec3<T> minor = mul_add(-sine, u, cosine * v);

  const T isolated_variance = m.xx + m.yy + m.zz - uu - vv;
  const auto isolated_is_smallest = isolated_value < zero;
  return {select(isolated_is_smallest, Vec3<T>{centre + radius, centre - radius, isolated_variance},
                 Vec3<T>{isolated_variance, centre + radius, centre - radius}),
          {select(isolated_is_smallest, major, isolated_axis),
           select(isolated_is_smallest, minor, major),
           select(isolated_is_smallest, isolated_axis, minor)}};
}

// Finds the axis of the isolated eigenvalue, which is always well conditioned, and then the other
// two. The axes are orthonormal even where eigenvalues are equal. The squares of the matrix's
// elements must be in the range of T.
template <Real T>
PCQA_INLINE Eigensystem<T> compute_principal_axes(const Symmetric3<T>& m) {
  const Symmetric3<T> deviator = compute_normalised_deviator(m);
  const T isolated_value = compute_isolated_eigenvalue(deviator);
  return complete_eigensystem(m, isolated_value, compute_eigenvector(deviator, isolated_value));
}

// The same for two matrices. Each step depends on the previous one, so interleaving hides latency.
template <Real T>
PCQA_INLINE std::array<Eigensystem<T>, 2> compute_principal_axes(const Symmetric3<T>& a,
                                                                 const Symmetric3<T>& b) {
  const std::array deviators{compute_normalised_deviator(a), compute_normalised_deviator(b)};
  const std::array values{compute_isolated_eigenvalue(deviators[0]),
                          compute_isolated_eigenvalue(deviators[1])};
  const std::array axes{compute_eigenvector(deviators[0], values[0]),
                        compute_eigenvector(deviators[1], values[1])};
  return {complete_eigensystem(a, values[0], axes[0]), complete_eigensystem(b, values[1], axes[1])};
}

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
