#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/cloud/robust_extent.h"
#include "core/error_map/options.h"

namespace pcqa::error_map {

// A point that is farther than this from the reference's centre, in reference sizes, is a far
// outlier. Views are not framed on such points.
inline constexpr double kInlierRadius = 1.5;

// An orthonormal basis at a position: an orthographic camera, or the upright frame of a cloud.
struct Camera {
  Vec3d target;
  std::array<Vec3d, 3> axes;  // To the right, up, and towards the viewer.

  Vec3d project_point(const Point& point) const {
    const Vec3d offset = vec3_cast<double>(get_position(point)) - target;
    return {dot(offset, axes[0]), dot(offset, axes[1]), dot(offset, axes[2])};
  }
};

// How a reference is presented.
struct Orientation {
  Camera front_camera;  // Aimed at the centre of the bounding box of `inliers`.
  // The cloud is much wider than it is high, as terrain is, so it is best seen from above.
  bool is_flat = false;
  std::vector<Point> inliers;  // An even sample without the far outliers.
};

// Files do not say which axis is up, so kAuto infers y or z from the cloud's shape.
Orientation compute_orientation(std::span<const Point> points, const RobustExtent& extent,
                                ErrorMapOptions::UpAxis up_axis);

}  // namespace pcqa::error_map
