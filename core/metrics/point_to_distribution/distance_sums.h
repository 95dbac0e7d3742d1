#pragma once

#include <algorithm>
#include <cmath>

namespace pcqa::point_to_distribution {

// The statistics of some source points from which the mean distances follow.
struct DistanceSums {
  struct Range {
    double min = INFINITY, max = 0;

    void extend(const Range& other) {
      *this = {std::min(min, other.min), std::max(max, other.max)};
    }
  };

  double regular_sum = 0;  // Of the Mahalanobis distances of the points that are not singular.
  Range regular_range;
  double singular_count = 0;
  double singular_nearest_sum = 0;
  Range nearest_range;  // Of the distances to the nearest point, over all points.
  double luminance_sum = 0;
  double reverse_luminance_sum = 0;

  // `mahalanobis` is negative for a singular point.
  void add_geometry(double mahalanobis, double nearest) {
    nearest_range.extend({nearest, nearest});
    if (mahalanobis < 0) {
      ++singular_count;
      singular_nearest_sum += nearest;
    } else {
      regular_sum += mahalanobis;
      regular_range.extend({mahalanobis, mahalanobis});
    }
  }

  void add(const DistanceSums& other) {
    regular_sum += other.regular_sum;
    regular_range.extend(other.regular_range);
    singular_count += other.singular_count;
    singular_nearest_sum += other.singular_nearest_sum;
    nearest_range.extend(other.nearest_range);
    luminance_sum += other.luminance_sum;
    reverse_luminance_sum += other.reverse_luminance_sum;
  }

  // A singular point's sample is its nearest distance, mapped linearly from `nearest_range` to
  // `regular_range`.
  double compute_mean_geometry(double point_count) const {
    if (singular_count == point_count) return singular_nearest_sum / point_count;
    const double nearest_span = nearest_range.max - nearest_range.min;
    const double slope =
        nearest_span > 0 ? (regular_range.max - regular_range.min) / nearest_span : 0;
    const double singular_sum = singular_count * regular_range.min +
                                slope * (singular_nearest_sum - singular_count * nearest_range.min);
    return (regular_sum + singular_sum) / point_count;
  }
};

}  // namespace pcqa::point_to_distribution
