#include "core/io/attributes/position_converter.h"

#include <algorithm>
#include <atomic>
#include <bit>

#include "core/io/attributes/origin.h"
#include "core/io/records/number_parser.h"
#include "core/io/stream/array_growth.h"

namespace pcqa::io {
namespace {

constexpr std::size_t kShiftStep = 16384;

// A double has 29 more significant bits than a float, so the residual fits, except where the float
// is subnormal or infinite. It is then 0.
std::int32_t compute_residual(double exact, float rounded) {
  const auto difference = static_cast<std::int64_t>(std::bit_cast<std::uint64_t>(exact) -
                                                    std::bit_cast<std::uint64_t>(double{rounded}));
  const auto residual = static_cast<std::int32_t>(difference);
  return residual == difference ? residual : 0;
}

Vec3<std::int32_t> compute_residuals(const Vec3d& exact, const Point& point) {
  return {compute_residual(exact.x, point.x), compute_residual(exact.y, point.y),
          compute_residual(exact.z, point.z)};
}

double apply_residual(float rounded, std::int32_t residual) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(double{rounded}) + residual);
}

Vec3d get_row_position(const RowBlock& block, std::size_t row) {
  return {block.columns[kX][row], block.columns[kY][row], block.columns[kZ][row]};
}

// Returns how many rows it dropped, and sets `bounds` to those of the others.
std::uint64_t drop_non_finite(const RowBlock& block, Point* points, Aabbd& bounds) {
  bounds = {};
  std::uint64_t dropped = 0;
  for (std::size_t row = 0; row < block.rows; ++row) {
    const Vec3d position = get_row_position(block, row);
    if (std::ranges::all_of(position, [](double value) { return std::isfinite(value); })) {
      bounds.extend(position);
    } else {
      points[row].x = std::numeric_limits<float>::quiet_NaN();
      ++dropped;
    }
  }
  return dropped;
}

}  // namespace

PositionConverter::PositionConverter(Precision precision, const std::optional<Origin>& origin)
    : precision_(precision),
      origin_(origin),
      keeps_residuals_(precision != Precision::kFloat && origin != Origin{}) {}

void PositionConverter::reserve_rows(std::size_t end_row, std::size_t max_rows) {
  if (keeps_residuals_) grow_array(residuals_, end_row, max_rows);
}

bool PositionConverter::store_block(const RowBlock& block, Point* points) {
  auto [bounds, all_finite, all_exact] = narrow_coordinates(block, points);
  const std::uint64_t dropped = all_finite ? 0 : drop_non_finite(block, points, bounds);
  bool any_inexact = false;
  if (keeps_residuals_) {
    Residual* const residuals = &residuals_[block.first_row];
    for (std::size_t row = 0, rows = block.rows; row < rows; ++row) {
      const bool is_exact = all_exact || is_dropped(points[row]);
      residuals[row] =
          is_exact ? Residual{} : compute_residuals(get_row_position(block, row), points[row]);
    }
    any_inexact = std::any_of(residuals, residuals + block.rows,
                              [](const Residual& residual) { return residual != Residual{}; });
  }

  const std::lock_guard lock(mutex_);
  bounds_.extend(bounds);
  dropped_ += dropped;
  any_inexact_ |= any_inexact;
  return dropped > 0;
}

bool PositionConverter::accept_narrowed(const NarrowedBlock& narrowed, const StridedScalars& x,
                                        std::size_t row, std::size_t first_row,
                                        std::span<const Point> points) {
  if (!narrowed.all_finite) return false;
  bool any_inexact = false;
  if (keeps_residuals_) {
    const std::span residuals(&residuals_[first_row], points.size());
    if (narrowed.all_exact) {
      std::ranges::fill(residuals, Residual{});
    } else {
      const StridedScalars doubles = x;
      for (std::size_t i = 0; i < points.size(); ++i)
        residuals[i] =
            compute_residuals(load_scalar<Vec3d>(doubles.get_address(row + i)), points[i]);
      any_inexact = std::ranges::any_of(
          residuals, [](const Residual& residual) { return residual != Residual{}; });
    }
  }
  const std::lock_guard lock(mutex_);
  bounds_.extend(narrowed.bounds);
  any_inexact_ |= any_inexact;
  return true;
}

Vec3d PositionConverter::restore_position(std::span<const Point> points, std::size_t index) const {
  const Point& point = points[index];
  const Residual& residual = residuals_[index];
  return {apply_residual(point.x, residual.x), apply_residual(point.y, residual.y),
          apply_residual(point.z, residual.z)};
}

// Text printed from float32 values must give the points of the equivalent binary file, and text
// that declares doubles as `float` must keep their precision.
bool PositionConverter::has_digits_beyond_float32(std::span<const Point> points,
                                                  const Workers& workers) const {
  if (precision_ != Precision::kFloatAsText || !any_inexact_) return any_inexact_;
  std::atomic<bool> is_found = false;
  workers.for_each_range(points.size(), kShiftStep, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end && !is_found; ++i) {
      if (!is_dropped(points[i]) &&
          !std::ranges::all_of(restore_position(points, i), is_printed_float32))
        is_found = true;
    }
  });
  return is_found;
}

// One outlier at (0, 0, 0) must not leave a UTM cloud on float32's 0.5 m grid.
Origin PositionConverter::compute_origin(std::span<const Point> points,
                                         const Workers& workers) const {
  if (!any_inexact_) return choose_origin(bounds_);
  const auto read_positions = [&](std::size_t index, std::span<Vec3d> positions) {
    for (Vec3d& position : positions) position = restore_position(points, index++);
  };
  const std::optional<Aabbd> inlier_bounds =
      estimate_inlier_bounds(points.size(), read_positions, bounds_, workers);
  return choose_origin(inlier_bounds && has_digits_beyond_float32(points, workers) ? *inlier_bounds
                                                                                   : bounds_);
}

Origin PositionConverter::finish(std::span<Point> points, const Workers& workers) {
  const Origin origin = origin_ ? *origin_ : compute_origin(points, workers);
  check_float_range(bounds_, origin);
  if (origin == Origin{}) return origin;

  const bool uses_residuals = has_digits_beyond_float32(points, workers);
  workers.for_each_range(points.size(), kShiftStep, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      const Vec3d position =
          uses_residuals ? restore_position(points, i) : vec3_cast<double>(get_position(points[i]));
      const Vec3f shifted = vec3_cast<float>(position - origin);
      points[i] = {shifted.x, shifted.y, shifted.z, points[i].colour};
    }
  });
  return origin;
}

}  // namespace pcqa::io
