#pragma once

#include <algorithm>
#include <cmath>

#include "core/cloud/cloud.h"

// A Vec3f here is a position, a direction, or an RGB colour from 0 to 255.
namespace pcqa::synthetic {

using pcqa::operator*;
inline Vec3f operator*(Vec3f v, float scale) { return scale * v; }
inline float length(Vec3f v) { return std::sqrt(squared_length(v)); }
inline Vec3f normalize(Vec3f v) { return v * (1 / length(v)); }

inline Vec3f get_rgb(const Point& point) {
  return {float(point.colour.r), float(point.colour.g), float(point.colour.b)};
}

inline Point make_point(Vec3f position, Vec3f rgb) {
  const auto round_channel = [](float value) {
    return std::uint8_t(std::lround(std::clamp(value, 0.F, 255.F)));
  };
  return {position.x,
          position.y,
          position.z,
          {round_channel(rgb.x), round_channel(rgb.y), round_channel(rgb.z), 0}};
}

}  // namespace pcqa::synthetic
