// The rules for file normals and estimated normals that the CPU and CUDA share. C++20.
#pragma once

#include <cfloat>
#include <cstddef>

#include "core/cloud/cloud.h"

namespace pcqa {

// An estimated normal is the minor principal axis of this many nearest points.
inline constexpr std::size_t kNormalNeighbours = 12;

// Tools write zeros or NaN where they could not compute a normal.
constexpr bool has_direction(const Normal& normal) {
  const double length = squared_length(vec3_cast<double>(normal));
  return length > 0 && length <= DBL_MAX;
}

}  // namespace pcqa
