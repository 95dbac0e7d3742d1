#pragma once

#include <cstdint>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"

namespace pcqa {

inline constexpr std::uint32_t kNoRank = UINT32_MAX;

// For each query, the index of the point at its position in `sorted`, or kNoRank. `sorted` is in
// (x, y, z) order.
LargeArray<std::uint32_t> find_ranks(std::span<const Point> queries, std::span<const Point> sorted,
                                     const Workers& workers);

// The position of the point at `index`, in the file's own coordinates.
inline Vec3d get_file_position(const Cloud& cloud, std::size_t index) {
  return vec3_cast<double>(get_position(cloud.points[index])) + cloud.origin;
}

}  // namespace pcqa
