#include "core/io/attributes/scaled_position_converter.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/io/attributes/block_kernels.h"
#include "core/io/attributes/origin.h"

namespace pcqa::io {
namespace {

Vec3d get_scaled_position(const Point& point, const CoordinateScaling& scaling) {
  return {std::bit_cast<std::int32_t>(point.x) * scaling.scale.x + scaling.offset.x,
          std::bit_cast<std::int32_t>(point.y) * scaling.scale.y + scaling.offset.y,
          std::bit_cast<std::int32_t>(point.z) * scaling.scale.z + scaling.offset.z};
}

}  // namespace

void ScaledPositionConverter::store_block(const RowBlock& block, Point* points) {
  for (std::size_t row = 0; row < block.rows; ++row) {
    const auto get_bits = [&](Column column) {
      return std::bit_cast<float>(static_cast<std::int32_t>(block.columns[column][row]));
    };
    points[row] = {get_bits(kX), get_bits(kY), get_bits(kZ), {}};
  }
  extend_bounds({points, block.rows});
}

void ScaledPositionConverter::store_interleaved(const StridedScalars& x, std::size_t row,
                                                std::span<Point> points) {
  const char* record = x.get_address(row);
  const std::ptrdiff_t stride = x.stride;
  for (Point& point : points) {
    std::memcpy(&point, record, 3 * sizeof(std::int32_t));
    point.colour = {};
    record += stride;
  }
  extend_bounds(points);
}

void ScaledPositionConverter::extend_bounds(std::span<const Point> points) {
  const auto [min, max] = compute_integer_bounds(points);
  const std::lock_guard lock(mutex_);
  bounds_.extend(get_scaled_position(min, scaling_));
  bounds_.extend(get_scaled_position(max, scaling_));
}

Origin ScaledPositionConverter::compute_origin(std::span<const Point> points,
                                               const Workers& workers) const {
  const auto read_positions = [&](std::size_t index, std::span<Vec3d> positions) {
    for (Vec3d& position : positions) position = get_scaled_position(points[index++], scaling_);
  };
  const auto is_inexact = [&](const Point& point) {
    const Vec3d position = get_scaled_position(point, scaling_);
    return vec3_cast<double>(vec3_cast<float>(position)) != position;
  };
  const auto inlier_bounds =
      estimate_inlier_bounds(points.size(), read_positions, bounds_, workers);
  return choose_origin(inlier_bounds && std::ranges::any_of(points, is_inexact) ? *inlier_bounds
                                                                                : bounds_);
}

Origin ScaledPositionConverter::finish(std::span<Point> points, const Workers& workers) {
  constexpr std::size_t kStep = 1UZ << 16;
  const Origin origin = origin_ ? *origin_ : compute_origin(points, workers);
  check_float_range(bounds_, origin);
  workers.for_each_range(points.size(), kStep, [&](std::size_t begin, std::size_t end) {
    scale_integer_points(scaling_.scale, scaling_.offset, origin,
                         points.subspan(begin, end - begin));
  });
  return origin;
}

}  // namespace pcqa::io
