#pragma once

#include <span>
#include <utility>

#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"
#include "core/io/row_sink.h"

// The SIMD kernels of the attribute converters.

namespace pcqa::io {

struct NarrowedBlock {
  Aabbd bounds;  // Meaningless unless all_finite.
  bool all_finite = true;
  bool all_exact = true;  // float32 holds every coordinate as it is.
};

// Rounds the block's coordinates into `points`, and clears their colour.
NarrowedBlock narrow_coordinates(const RowBlock& block, Point* points);

// Sets the colours of `points`. If any value is not a byte, returns false and sets nothing.
bool pack_byte_colours(const RowBlock& block, Point* points);

struct WideColourFlags {
  bool has_nan = false;
  bool has_fractions = false;
};

// Converts the block's channels three ways: to the colours of `points`, for the range 0 to
// 1 if `is_float` and else for 16 bits; to interleaved 16-bit integers in `rounded`; and, one
// channel after another, to `narrowed`. The integers are clamped.
WideColourFlags convert_wide_colours(const RowBlock& block, bool is_float, Point* points,
                                     std::uint16_t* rounded, float* narrowed);

// Zero and NaN triples are not counted, since they mark failed normals.
struct TripleCounts {
  std::uint64_t non_zero = 0;
  std::uint64_t unit_length = 0;
  bool has_negative = false;
};

// Counts the rows of the block's colour columns as vectors.
TripleCounts count_triples(const RowBlock& block);

std::size_t count_greater(std::span<const float> values, float threshold);
std::size_t count_greater(std::span<const std::uint16_t> values, std::uint16_t threshold);

struct WideningFlags {
  bool are_multiples_of_256 = true;
  bool are_multiples_of_257 = true;

  bool is_widened() const { return are_multiples_of_256 || are_multiples_of_257; }
  void operator&=(const WideningFlags& other) {
    are_multiples_of_256 &= other.are_multiples_of_256;
    are_multiples_of_257 &= other.are_multiples_of_257;
  }
};

// Tests for the two ways in which 8-bit values are widened to 16 bits.
WideningFlags test_widening(std::span<const std::uint16_t> values);

// In these two, each float of a point contains the bits of an int32 coordinate.

// Returns the minimum and the maximum of each axis, in the same representation.
std::pair<Point, Point> compute_integer_bounds(std::span<const Point> points);

// Replaces each coordinate with the float nearest to `integer * scale + offset - origin`.
void scale_integer_points(const Vec3d& scale, const Vec3d& offset, const Origin& origin,
                          std::span<Point> points);

}  // namespace pcqa::io
