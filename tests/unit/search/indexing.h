#pragma once

#include <cmath>
#include <utility>

#include "core/search/cloud_index.h"
#include "tests/unit/support/data.h"
#include "tests/unit/support/degenerate_clouds.h"

namespace pcqa::test {

// Indices into kDegenerateShapes.
inline constexpr std::size_t kVoxelShell = 0;
inline constexpr std::size_t kFloatVolume = 3;
inline constexpr std::size_t kTiltedPlane = 5;

// Along the tilted plane's normal.
inline Vec3d get_normal_offset(double height) { return {-0.3 * height, 0.6 * height, height}; }

// Every point is 60 from the origin, to within rounding.
inline Cloud make_sphere(std::size_t point_count) {
  Cloud sphere = make_degenerate_cloud(kFloatVolume, point_count, 14);
  for (Point& point : sphere.points) {
    const float scale = 60 / std::sqrt(squared_length(get_position(point)));
    point = {point.x * scale, point.y * scale, point.z * scale, {}};
  }
  return sphere;
}

inline CloudIndex build_index(Cloud cloud, SearchBackend backend = SearchBackend::kSimd) {
  return {merge_duplicates(std::move(cloud), get_workers()), backend, get_workers()};
}

}  // namespace pcqa::test
