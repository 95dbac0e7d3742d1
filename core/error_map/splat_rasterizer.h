#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/cloud/cloud.h"

namespace pcqa::error_map {

// One entry of a depth buffer: the depth in the high half, and a point's index in the low half.
// Depth increases towards the viewer, so the depth test is an integer maximum. 0 means no point.
using DepthSample = std::uint64_t;

// Depth is in fixed point, with this many steps per sample width. The bias keeps it positive.
inline constexpr int kDepthStepsPerSample = 256;
inline constexpr int kDepthBias = 1 << 30;

inline int get_depth(DepthSample sample) { return static_cast<int>(sample >> 32); }
inline std::uint32_t get_point_index(DepthSample sample) {
  return static_cast<std::uint32_t>(sample);
}

// Projects points to circular splats in a depth buffer. Lengths are in samples.
struct SplatProjection {
  Vec3f target;               // The position in the cloud that maps to the buffer's centre.
  std::array<Vec3f, 3> axes;  // Right, down and towards the viewer, in samples per cloud unit.
  int width, height;
  float radius;
  bool is_dense;  // Each point is drawn on its nearest sample only.
};

// Draws the splats that lie entirely inside `buffer`. Point indices start at `first_index`. The
// buffer is column-major, like the sorted points, for cache locality.
void draw_splats(std::span<const Point> points, std::uint32_t first_index,
                 const SplatProjection& projection, std::span<DepthSample> buffer);

}  // namespace pcqa::error_map
