#pragma once

#include <algorithm>

#include "core/cloud/bounds.h"

namespace pcqa {

// PSNR's peak for a reference with these bounds. For voxels it is the largest coordinate of the
// smallest grid of 2^n that holds them; for other clouds, the longest side.
inline double compute_default_peak(const Aabbf& bounds, const Origin& origin,
                                   bool has_integer_coordinates) {
  double size = bounds.get_longest_extent();
  if (!has_integer_coordinates) return size > 0 ? size : 1;  // A single point has no size.

  const auto get_file_range = [&](const Vec3f& corner) {
    return std::minmax({corner[0] + origin[0], corner[1] + origin[1], corner[2] + origin[2]});
  };
  if (get_file_range(bounds.min).first >= 0) size = get_file_range(bounds.max).second;
  double peak = 1;
  while (peak < size) peak = 2 * peak + 1;
  return peak;
}

}  // namespace pcqa
