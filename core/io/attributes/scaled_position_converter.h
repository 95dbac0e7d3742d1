#pragma once

#include <mutex>
#include <optional>
#include <span>

#include "core/geometry/aabb.h"
#include "core/io/format_reader.h"

namespace pcqa::io {

// Converts int32 coordinates with a scale and an offset, as in LAS, to the points that
// PositionConverter gives for the same positions in double. Until finish(), each float of a point
// contains the bits of its integer, so no other array is required.
class ScaledPositionConverter {
 public:
  ScaledPositionConverter(const CoordinateScaling& scaling, const std::optional<Origin>& origin)
      : scaling_(scaling), origin_(origin) {}

  // These set the coordinates of the points and clear their colour. Thread-safe.
  void store_block(const RowBlock& block, Point* points);
  // `x` is followed in each row by y and z, all little-endian int32.
  void store_interleaved(const StridedScalars& x, std::size_t row, std::span<Point> points);

  // Chooses the origin, unless one was given, and makes all the points relative to it.
  Origin finish(std::span<Point> points, const Workers& workers);

  const Aabbd& get_bounds() const { return bounds_; }

 private:
  void extend_bounds(std::span<const Point> points);
  Origin compute_origin(std::span<const Point> points, const Workers& workers) const;

  const CoordinateScaling scaling_;
  const std::optional<Origin> origin_;
  std::mutex mutex_;
  Aabbd bounds_;
};

}  // namespace pcqa::io
