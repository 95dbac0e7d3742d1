#pragma once

#include <cmath>
#include <cstddef>
#include <mutex>
#include <optional>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"
#include "core/io/attributes/binding.h"
#include "core/io/attributes/block_kernels.h"
#include "core/io/row_sink.h"

namespace pcqa::io {

// Marks a row whose coordinates are not finite, until the cloud is complete.
inline bool is_dropped(const Point& point) { return std::isnan(point.x); }

// Converts coordinates to float32. The origin is known only after the last point, so until then
// the rounding residuals are kept, from which the doubles can be restored.
class PositionConverter {
 public:
  PositionConverter(Precision precision, const std::optional<Origin>& origin);

  std::size_t get_bytes_per_point() const { return keeps_residuals_ ? sizeof(Residual) : 0; }
  void reserve_rows(std::size_t end_row, std::size_t max_rows);

  // Sets the coordinates of the block's points, and clears their colour. Returns whether it dropped
  // a row. Thread-safe.
  bool store_block(const RowBlock& block, Point* points);

  // Records `points`, which InterleavedRows narrowed from the rows of `x` from `row` on. Returns
  // false if they need store_block. Thread-safe.
  bool accept_narrowed(const NarrowedBlock& narrowed, const StridedScalars& x, std::size_t row,
                       std::size_t first_row, std::span<const Point> points);

  // Chooses the origin, unless one was given, and makes all the points relative to it.
  Origin finish(std::span<Point> points, const Workers& workers);

  const Aabbd& get_bounds() const { return bounds_; }
  std::uint64_t get_dropped_count() const { return dropped_; }

 private:
  // For each axis, the distance from the float to the double, in units of the double's last place.
  using Residual = Vec3<std::int32_t>;

  Vec3d restore_position(std::span<const Point> points, std::size_t index) const;
  Origin compute_origin(std::span<const Point> points, const Workers& workers) const;
  bool has_digits_beyond_float32(std::span<const Point> points, const Workers& workers) const;

  const Precision precision_;
  const std::optional<Origin> origin_;
  const bool keeps_residuals_;
  LargeArray<Residual> residuals_;

  std::mutex mutex_;
  Aabbd bounds_;
  std::uint64_t dropped_ = 0;
  bool any_inexact_ = false;
};

}  // namespace pcqa::io
