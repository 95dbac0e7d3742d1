// Vectors, symmetric matrices and moments in three dimensions.
#if defined(PCQA_MATH_MOMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_MATH_MOMENTS_INL_H
#undef PCQA_MATH_MOMENTS_INL_H
#else
#define PCQA_MATH_MOMENTS_INL_H
#endif

#include <type_traits>

#include "core/geometry/vec3.h"
#include "core/math/number_types-inl.h"

PCQA_BEFORE_NAMESPACE();
namespace pcqa::PCQA_NAMESPACE {

template <typename T>
struct Symmetric3 {
  T xx, xy, xz, yy, yz, zz;
};

using Vec3F32 = Vec3<F32>;
using Vec3F64 = Vec3<F64>;

// `value` in every lane, in the precision of T.
template <Real T>
PCQA_INLINE T make_constant(double value) {
  if constexpr (std::is_same_v<T, F32>) {
    return broadcast(static_cast<float>(value));
  } else {
    return value;
  }
}

PCQA_INLINE Vec3F64 to_doubles(const Vec3<F32>& v) {
  return {to_doubles(v.x), to_doubles(v.y), to_doubles(v.z)};
}
PCQA_INLINE Vec3<F32> to_floats(const Vec3F64& v) {
  return {to_floats(v.x), to_floats(v.y), to_floats(v.z)};
}

template <typename T>
PCQA_INLINE Vec3<T> operator+(const Vec3<T>& a, const Vec3<T>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}
template <typename T>
PCQA_INLINE Vec3<T> operator-(const Vec3<T>& a, const Vec3<T>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}
template <typename T>
PCQA_INLINE Vec3<T> operator*(const T& scale, const Vec3<T>& v) {
  return {scale * v.x, scale * v.y, scale * v.z};
}
template <typename T>
PCQA_INLINE Vec3<T> mul_add(const T& scale, const Vec3<T>& v, const Vec3<T>& w) {
  return {mul_add(scale, v.x, w.x), mul_add(scale, v.y, w.y), mul_add(scale, v.z, w.z)};
}
template <Real T>
PCQA_INLINE T dot(const Vec3<T>& a, const Vec3<T>& b) {
  return mul_add(a.x, b.x, mul_add(a.y, b.y, a.z * b.z));
}

template <typename Mask, Real T>
PCQA_INLINE Vec3<T> select(const Mask& mask, const Vec3<T>& if_true, const Vec3<T>& if_false) {
  return {select(mask, if_true.x, if_false.x), select(mask, if_true.y, if_false.y),
          select(mask, if_true.z, if_false.z)};
}

// A general matrix, by rows.
template <Real T>
PCQA_INLINE Vec3<T> operator*(const Vec3<Vec3<T>>& rows, const Vec3<T>& v) {
  return {dot(rows.x, v), dot(rows.y, v), dot(rows.z, v)};
}
template <Real T>
PCQA_INLINE Vec3<T> operator*(const Symmetric3<T>& m, const Vec3<T>& v) {
  return Vec3<Vec3<T>>{{m.xx, m.xy, m.xz}, {m.xy, m.yy, m.yz}, {m.xz, m.yz, m.zz}} * v;
}

template <typename T>
PCQA_INLINE void add_outer_product(const Vec3<T>& a, const Vec3<T>& b, Vec3<Vec3<T>>& rows) {
  rows = {mul_add(a.x, b, rows.x), mul_add(a.y, b, rows.y), mul_add(a.z, b, rows.z)};
}

// Sums of offsets and of their products. Offsets from a nearby point keep these sums small, and for
// voxel data they are exact even in float.
template <typename T>
struct Moments {
  Vec3<T> sum{};
  Symmetric3<T> products{};

  PCQA_INLINE void add(const Vec3<T>& v) {
    sum = sum + v;
    products = {mul_add(v.x, v.x, products.xx), mul_add(v.x, v.y, products.xy),
                mul_add(v.x, v.z, products.xz), mul_add(v.y, v.y, products.yy),
                mul_add(v.y, v.z, products.yz), mul_add(v.z, v.z, products.zz)};
  }
};

PCQA_INLINE Moments<F64> to_doubles(const Moments<F32>& m) {
  const Symmetric3<F32>& p = m.products;
  return {to_doubles(m.sum),
          {to_doubles(p.xx), to_doubles(p.xy), to_doubles(p.xz), to_doubles(p.yy), to_doubles(p.yz),
           to_doubles(p.zz)}};
}

// Turns sums over `count` samples into means and covariances, which divide by `count`.
class MomentNormalizer {
 public:
  PCQA_INLINE explicit MomentNormalizer(const F64& count)
      : count_(count), inverse_(1.0 / count), inverse_squared_(inverse_ * inverse_) {}

  PCQA_INLINE F64 mean(const F64& sum) const { return inverse_ * sum; }
  PCQA_INLINE Vec3F64 mean(const Vec3F64& sum) const { return inverse_ * sum; }

  // Subtracting before dividing makes a constant's variance exactly 0.
  PCQA_INLINE F64 covariance(const F64& products, const F64& sum_a, const F64& sum_b) const {
    return subtract_product(count_ * products, sum_a, sum_b) * inverse_squared_;
  }

  PCQA_INLINE Symmetric3<F64> covariance(const Moments<F64>& m) const {
    const auto& [x, y, z] = m.sum;
    const Symmetric3<F64>& p = m.products;
    return {covariance(p.xx, x, x), covariance(p.xy, x, y), covariance(p.xz, x, z),
            covariance(p.yy, y, y), covariance(p.yz, y, z), covariance(p.zz, z, z)};
  }

 private:
  F64 count_, inverse_, inverse_squared_;
};

}  // namespace pcqa::PCQA_NAMESPACE
PCQA_AFTER_NAMESPACE();

#endif
