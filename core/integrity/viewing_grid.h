#pragma once

#include <cstdint>

#include "core/base/workers.h"
#include "core/cloud/deduplicate.h"
#include "core/cloud/far_outliers.h"

namespace pcqa {

// The grid of the smallest details that a viewer resolves. A pair that is resampled on it is scored
// as that viewer sees it.
class ViewingGrid {
 public:
  // `resolution` is the number of voxels along the reference's longest side, and must be positive.
  // A value up to 16 is a bit depth: 10 means 1024.
  ViewingGrid(const InlierExtent& reference, std::uint32_t resolution);

  // False if resampling would leave the reference as it is.
  bool is_coarser_than_reference() const { return is_coarser_; }

  // An upper bound in bytes on the temporary memory of resample(), its result included.
  static std::uint64_t estimate_resample_bytes(std::uint64_t points) { return 80 * points; }

  // Returns one point for each occupied voxel, with the mean position, colour and reflectance of
  // the voxel's points. `cloud` must have the reference's origin.
  MergedCloud resample(const MergedCloud& cloud, const Workers& workers) const;

 private:
  Vec3d corner_{};
  double step_ = 1;
  bool is_coarser_ = false;
};

}  // namespace pcqa
