#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"

namespace pcqa::io {

// Returns the integer offset that limits the float32 rounding error to 1e-6 of the longest extent
// of `bounds`.
Origin choose_origin(const Aabbd& bounds);

// Throws InputError if `bounds` exceed the range of float32, as they are or relative to `origin`.
void check_float_range(const Aabbd& bounds, const Origin& origin);

// Fills the span with the positions from the given index on. A dropped point's x is NaN.
using PositionReader = std::function<void(std::size_t, std::span<Vec3d>)>;

// Estimates the bounding box of the middle 80% of the distinct positions on each axis, so point
// order and duplicates do not affect it. Returns nullopt unless outliers make `bounds`, which cover
// all `count` points, more than 100 times as large.
std::optional<Aabbd> estimate_inlier_bounds(std::size_t count, const PositionReader& read_positions,
                                            const Aabbd& bounds, const Workers& workers);

}  // namespace pcqa::io
