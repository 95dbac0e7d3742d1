#pragma once

#include <cstdint>
#include <span>

#include "core/base/finding.h"
#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"

namespace pcqa {

// The extent of a cloud without its far outliers: the points, at most 2% of all, that lie farther
// from the bounding box of the others than that box's longest side.
struct InlierExtent {
  Aabbf bounds;                  // Contains every inlier and no outlier.
  bool has_integer_coordinates;  // Of the inliers.
  std::uint64_t outlier_count;

  bool contains(const Point& point) const {
    return point.x >= bounds.min.x && point.x <= bounds.max.x && point.y >= bounds.min.y &&
           point.y <= bounds.max.y && point.z >= bounds.min.z && point.z <= bounds.max.z;
  }
};

// `bounds` and `has_integer_coordinates` describe all of `points`, and are returned unchanged if
// there is no far outlier.
InlierExtent compute_inlier_extent(std::span<const Point> points, const Aabbf& bounds,
                                   bool has_integer_coordinates, const Workers& workers);

// The finding for a reference whose `extent.outlier_count` is positive.
Finding make_far_outliers_finding(const InlierExtent& extent);

}  // namespace pcqa
