// The operations that formulas may use, for plain scalars on the host and in CUDA threads.
// core/simd has the same operations for vectors.
#pragma once

#include <cmath>
#include <concepts>

#include "core/geometry/vec3.h"

#ifdef __CUDACC__
#define PCQA_HOST_DEVICE __host__ __device__
#else
#define PCQA_HOST_DEVICE
#endif

namespace pcqa::scalar {

using F32 = float;
using F64 = double;
using MaskF32 = bool;
using MaskF64 = bool;

// F32 or F64. It subsumes Arithmetic, so overloads for it take precedence over those in vec3.h.
template <typename T>
concept Real = Arithmetic<T> && std::floating_point<T>;

using std::abs;
using std::acos;
using std::log;
using std::sqrt;

constexpr F32 broadcast(float value) { return value; }
constexpr F64 to_doubles(F32 value) { return value; }
constexpr F32 to_floats(F64 value) { return static_cast<F32>(value); }

template <Real T>
constexpr T select(bool mask, T if_true, T if_false) {
  return mask ? if_true : if_false;
}

template <Real T>
constexpr T min(T a, T b) {
  return a < b ? a : b;
}

template <Real T>
constexpr T max(T a, T b) {
  return a > b ? a : b;
}

// a b + c, rounded once.
template <Real T>
PCQA_HOST_DEVICE T mul_add(T a, T b, T c) {
  return std::fma(a, b, c);
}

// c - a b, rounded once.
template <Real T>
PCQA_HOST_DEVICE T subtract_product(T c, T a, T b) {
  return std::fma(-a, b, c);
}

// `value`, negated where `sign` is negative.
template <Real T>
PCQA_HOST_DEVICE T multiply_by_sign(T sign, T value) {
  return std::copysign(T{1}, sign) * value;
}

PCQA_HOST_DEVICE inline F32 cube_root(F32 value) { return std::cbrt(value); }

}  // namespace pcqa::scalar
