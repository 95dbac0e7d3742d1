#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/cloud/channels.h"
#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"
#include "core/geometry/aabb.h"
#include "core/metrics/pooling.h"

namespace pcqa::gpu {

inline constexpr std::size_t kPointPca2SampleCount = 40;

struct PointSamples {
  std::uint32_t rank;
  std::array<float, kPointPca2SampleCount> samples;
};

// All three clouds need their Bvh.
struct PointPca2Arguments {
  const DeviceCloud& queries;  // The reference, or a sample of its points.
  const DeviceCloud& reference;
  const DeviceCloud& distorted;
  bool has_equal_geometry;  // Then `distorted` needs no Bvh, and one search serves both clouds.
  std::uint32_t k;
  Channels channels;
  Aabbf pooled_bounds;  // Queries outside it are excluded from the means.
  std::function<void(std::span<const PointSamples>)> observer;  // May be empty.
};

// Returns the mean of each predictor. The order of additions is fixed, so results repeat exactly.
std::vector<double> compute_pointpca2_means(Job& job, const PointPca2Arguments& arguments);

// An upper bound on the device memory that it uses, for chunks of `chunk_size` queries.
constexpr std::uint64_t estimate_pointpca2_workspace_bytes(std::uint64_t chunk_size,
                                                           std::uint64_t k, bool has_observer) {
  return chunk_size * (2 * k * sizeof(std::uint32_t) + (has_observer ? sizeof(PointSamples) : 0)) +
         2 * (chunk_size / kWarpSize + 1) * sizeof(PartialMeans<kPointPca2SampleCount>);
}

}  // namespace pcqa::gpu
