#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "core/cloud/cloud.h"
#include "core/geometry/scale_translation.h"

namespace pcqa {

// A cloud's centre and size, invariant to rotation and insensitive to far outliers.
struct RobustExtent {
  Vec3d centre{};
  double size = 1;  // Positive. For a box that is filled with points, its diagonal.

  // The approximate distance between `point_count` points on a surface of this size.
  double estimate_spacing(std::size_t point_count) const {
    return size / std::sqrt(static_cast<double>(point_count));
  }

  // The transform that maps `centre` to 0 and `size` to 1.
  ScaleTranslation get_normalization() const {
    return ScaleTranslation{1, centre}.invert().compose_with({1 / size});
  }
};

// `points` must not be empty.
RobustExtent compute_robust_extent(std::span<const Point> points);

}  // namespace pcqa
