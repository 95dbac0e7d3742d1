#pragma once

#include <cstdint>

#include "core/cloud/cloud.h"
#include "core/cuda/device_array.h"
#include "core/geometry/vec3.h"

namespace pcqa::gpu {

inline constexpr std::uint32_t kWarpSize = 32;

// Indices, rounded up to whole warps, must fit in 32 bits.
inline constexpr std::uint64_t kMaxPointCount = std::uint64_t{1} << 31;

// The alignment makes each load one instruction.
struct alignas(16) RankedPoint {
  Vec3f position;
  std::uint32_t rank;
};

struct alignas(16) BvhNode {
  Vec3f min;
  std::uint32_t min_rank;  // Prunes among nodes at equal distances.
  Vec3f max;
  std::uint32_t padding;
};

// A view of a 32-ary bounding volume hierarchy over points in Hilbert order. Node i of level 0
// bounds the points [32 i, 32 i + 32), and node i of any other level those nodes of the level
// below. The top level has at most 32 nodes.
struct Bvh {
  static constexpr int kMaxLevelCount = 6;  // For kMaxPointCount.

  const RankedPoint* points;
  const BvhNode* nodes;
  std::uint32_t point_count;
  int level_count;
  std::uint32_t level_offsets[kMaxLevelCount + 1];  // Into `nodes`.
};

struct alignas(16) SurfaceNormal {
  Normal direction;
  std::uint32_t is_estimate;
};

// A deduplicated cloud, and the items derived from it. Each is empty until it is first needed.
struct DeviceCloud {
  // An upper bound on the arrays' total size.
  static constexpr std::uint64_t estimate_bytes(std::uint64_t point_count) {
    return point_count * (sizeof(Point) + sizeof(RankedPoint) + sizeof(SurfaceNormal)) +
           (point_count / (kWarpSize - 1) + Bvh::kMaxLevelCount) * sizeof(BvhNode);
  }

  DeviceArray<Point> points;  // By rank.

  DeviceArray<RankedPoint> bvh_points;
  DeviceArray<BvhNode> bvh_nodes;
  Bvh bvh{};

  DeviceArray<SurfaceNormal> normals;  // By rank.
  std::uint32_t estimated_normal_count = 0;
};

}  // namespace pcqa::gpu
