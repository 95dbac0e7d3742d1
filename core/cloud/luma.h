#pragma once

#include "core/geometry/vec3.h"

namespace pcqa {

// ITU-R BT.709's weights of red, green and blue, times kLumaScale, for exact arithmetic.
inline constexpr int kLumaScale = 10'000;
inline constexpr int kRedLuma = 2126, kGreenLuma = 7152, kBlueLuma = 722;

constexpr double compute_luma(const Vec3d& rgb) {
  constexpr double kScale = kLumaScale;
  return dot(Vec3d{kRedLuma / kScale, kGreenLuma / kScale, kBlueLuma / kScale}, rgb);
}

}  // namespace pcqa
