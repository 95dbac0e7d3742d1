#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#include "core/cloud/cloud.h"

namespace pcqa {

// One point in a 128-bit register, which every processor has, so it needs no dispatch. The fourth
// element is the colour's bits, and results in that element are ignored.
using PointVector [[gnu::vector_size(sizeof(Point))]] = float;
using PointMask = decltype(PointVector() < PointVector());

inline PointVector to_point_vector(const Point& point) { return std::bit_cast<PointVector>(point); }

// One store. Assigning a Point may take two, which stall the next load of the whole vector.
inline void store_point_vector(PointVector vector, Point& point) {
  std::memcpy(&point, &vector, sizeof point);
}

// GCC 16 compiles each portable form to four or more instructions.
#ifdef __SSE__
inline PointVector elementwise_min(PointVector a, PointVector b) {
  return __builtin_ia32_minps(a, b);
}
inline PointVector elementwise_max(PointVector a, PointVector b) {
  return __builtin_ia32_maxps(a, b);
}
// Bits 0 to 2 are the mask's elements for x, y and z.
inline unsigned to_axis_bits(PointMask mask) {
  return __builtin_ia32_movmskps(std::bit_cast<PointVector>(mask)) & 7;
}
#else
inline PointVector elementwise_min(PointVector a, PointVector b) { return a < b ? a : b; }
inline PointVector elementwise_max(PointVector a, PointVector b) { return a > b ? a : b; }
inline unsigned to_axis_bits(PointMask mask) {
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4);
}
#endif

inline bool is_true_on_all_axes(PointMask mask) { return to_axis_bits(mask) == 7; }

}  // namespace pcqa
