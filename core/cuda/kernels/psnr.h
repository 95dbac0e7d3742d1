#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/cloud/colour.h"
#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"
#include "core/cuda/kernels/ties.h"
#include "core/metrics/psnr/formulas.h"

namespace pcqa::gpu {

// Fills `cloud.normals` from `file_normals`, which is in host memory and may be empty, and
// estimates those that have no direction. `cloud` needs its Bvh.
void prepare_normals(Job& job, std::span<const Normal> file_normals, DeviceCloud& cloud);

struct PsnrCloud {
  const DeviceCloud& cloud;                          // With its Bvh.
  std::span<const DuplicateGroup> duplicate_groups;  // In host memory.
};

// The errors to compute.
struct PsnrSelection {
  bool has_point_to_point;
  bool has_point_to_plane;  // It needs the reference's normals.
  bool has_colour;
  psnr::MseSpace mse_space;
};

// Results repeat exactly.
psnr::Comparison compare_psnr_clouds(Job& job, const PsnrCloud& reference,
                                     const PsnrCloud& distorted, const PsnrSelection& selection);

// An upper bound on the device memory that either function uses: the tie lists, the distances
// and their sorting, the received normals, the points with floored colours, their duplicate groups,
// and the partial sums.
constexpr std::uint64_t estimate_psnr_workspace_bytes(std::uint64_t reference_points,
                                                      std::uint64_t distorted_points) {
  return std::max(reference_points, distorted_points) * (sizeof(TieList) + 26) +
         distorted_points * 48 +
         (reference_points + distorted_points) * (sizeof(Point) + sizeof(DuplicateGroup) + 1);
}

}  // namespace pcqa::gpu
