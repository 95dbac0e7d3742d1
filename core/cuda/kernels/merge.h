#pragma once

#include <cstdint>

#include "core/cloud/colour.h"
#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"
#include "core/geometry/aabb.h"

namespace pcqa::gpu {

struct MergedPoints {
  DeviceArray<Point> points;                  // Distinct, in (x, y, z) order.
  DeviceArray<std::uint32_t> source_indices;  // Of each position's first occurrence in the input.
  DeviceArray<DuplicateGroup> duplicate_groups;
  Aabbf bounds;
  bool has_integer_coordinates;
};

// The device's counterpart of merge_duplicates. `input` must not be empty.
MergedPoints merge_points(Job& job, const DeviceArray<Point>& input);

// An upper bound on the device memory of the input, the result and all that lies between: two
// copies of the points, the order, the prefix sums, the source indices, and 24 bytes for groups.
constexpr std::uint64_t estimate_merge_workspace_bytes(std::uint64_t point_count) {
  return point_count * (2 * sizeof(Point) + 4 + 8 + 4 + 24);
}

}  // namespace pcqa::gpu
