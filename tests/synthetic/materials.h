#pragma once

#include "tests/synthetic/point_math.h"

namespace pcqa::synthetic {

// Surface coordinates on a part, which do not change as the part moves.
struct SurfacePoint {
  float angle;  // Around the axis, from -pi to pi; 0 is the front.
  float along;  // From 0 to 1.
  Vec3f local;  // In metres: sideways, along the axis, and to the front.
};

// Gives the colour at a surface point.
using Material = Vec3f (*)(const SurfacePoint& location);

Vec3f shade_blossoms(const SurfacePoint& location);
Vec3f shade_denim(const SurfacePoint& location);
Vec3f shade_face(const SurfacePoint& location);
Vec3f shade_leather(const SurfacePoint& location);
Vec3f shade_moss(const SurfacePoint& location);
Vec3f shade_plaid(const SurfacePoint& location);
Vec3f shade_porcelain(const SurfacePoint& location);
Vec3f shade_skin(const SurfacePoint& location);
Vec3f shade_speckled(const SurfacePoint& location);
Vec3f shade_straw(const SurfacePoint& location);
Vec3f shade_woven_bands(const SurfacePoint& location);

// Smooth noise from -1 to 1, with features about one unit wide.
float compute_value_noise(Vec3f position);

}  // namespace pcqa::synthetic
