#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/far_outliers.h"
#include "core/geometry/scale_translation.h"
#include "core/search/cloud_index.h"

namespace pcqa::integrity {

// The first two moments of a series of values.
struct RunningMoments {
  float count = 0;
  float sum = 0;
  float squared_sum = 0;

  void add_value(float value) { *this += {1, value, value * value}; }
  void operator+=(const RunningMoments& other) {
    count += other.count;
    sum += other.sum;
    squared_sum += other.squared_sum;
  }

  // These require count > 0.
  double get_mean() const { return sum / count; }
  double get_variance() const {
    return std::max(0.0, squared_sum / count - get_mean() * get_mean());
  }
  double get_standard_error() const { return std::sqrt(get_variance() / count); }
};

// A sampled reference point and the nearest distorted point.
struct PointMatch {
  const Point* reference;
  const Point* distorted;
  Vec3f position;  // Of the reference point, in the grid.
  float distance;  // In voxels.
  Colour reference_ycbcr;
  Colour distorted_ycbcr;
};

// The statistics of the matches in one block of 3 x 3 x 3 voxels, or in a ball of that diameter.
struct Region {
  static constexpr float kSide = 3;

  const PointMatch* centre = nullptr;  // In the central voxel.
  float spacing = 0;                   // Of the reference's points, in voxels.
  RunningMoments distance;
  // These omit distant matches, whose colours differ because of the geometry error.
  RunningMoments colour_error;  // The Euclidean distance in YCbCr.
  Vec3<RunningMoments> reference_ycbcr;
  Vec3<RunningMoments> ycbcr_difference;  // Distorted minus reference.

  void operator+=(const Region& other);
};

// The errors from a stratified sample of the reference to the distorted cloud, by region.
class RegionErrors {
 public:
  // Both clouds must outlive this object.
  RegionErrors(const CloudIndex& reference, const InlierExtent& inliers,
               const CloudIndex& distorted, const ScaleTranslation& to_grid,
               const Workers& workers);
  RegionErrors(const RegionErrors&) = delete;
  RegionErrors& operator=(const RegionErrors&) = delete;

  // In the reference's tree order.
  std::span<const PointMatch> matches() const { return matches_; }

  // One around each voxel that has a match, so they overlap.
  std::span<const Region> regions() const { return regions_; }

  // Measures the ball around the centre of `region` from a much denser sample.
  Region refine_region(const Region& region) const;

 private:
  void match_points(std::span<const Point* const> points, std::span<PointMatch> matches) const;
  void accumulate_match(Region& region, const PointMatch& match) const;

  const CloudIndex& reference_;
  const CloudIndex& distorted_;
  ScaleTranslation to_grid_;
  std::vector<PointMatch> matches_;
  std::vector<Region> regions_;
  float max_colour_distance_ = 0;
};

}  // namespace pcqa::integrity
