#pragma once

#include <cstddef>
#include <type_traits>

namespace pcqa {

// A position or a direction. `T` is a scalar, or a SIMD vector that holds one component per lane.
template <typename T>
struct Vec3 {
  T x, y, z;

  // `axis` is 0, 1 or 2. The components are contiguous, so indexing needs no branch.
  T& operator[](std::size_t axis) { return data()[axis]; }
  const T& operator[](std::size_t axis) const { return data()[axis]; }

  T* data() { return reinterpret_cast<T*>(this); }
  const T* data() const { return reinterpret_cast<const T*>(this); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }
  static constexpr std::size_t size() { return 3; }
};

using Vec3f = Vec3<float>;
using Vec3d = Vec3<double>;

template <typename T>
concept Arithmetic = std::is_arithmetic_v<T>;

template <Arithmetic To, Arithmetic From>
constexpr Vec3<To> vec3_cast(const Vec3<From>& v) {
  return {static_cast<To>(v.x), static_cast<To>(v.y), static_cast<To>(v.z)};
}

template <Arithmetic T>
constexpr bool operator==(const Vec3<T>& a, const Vec3<T>& b) {
  return a.x == b.x && a.y == b.y && a.z == b.z;
}

template <Arithmetic T>
constexpr Vec3<T> operator+(const Vec3<T>& a, const Vec3<T>& b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z};
}

template <Arithmetic T>
constexpr Vec3<T> operator-(const Vec3<T>& a, const Vec3<T>& b) {
  return {a.x - b.x, a.y - b.y, a.z - b.z};
}

template <Arithmetic T>
constexpr Vec3<T> operator*(const T& scale, const Vec3<T>& v) {
  return {scale * v.x, scale * v.y, scale * v.z};
}

template <Arithmetic T>
constexpr T dot(const Vec3<T>& a, const Vec3<T>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}

template <Arithmetic T>
constexpr Vec3<T> cross(const Vec3<T>& a, const Vec3<T>& b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

template <Arithmetic T>
constexpr T squared_length(const Vec3<T>& v) {
  return dot(v, v);
}

}  // namespace pcqa
