#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/cloud/cloud.h"

// Brute-force, scalar, double-precision implementations of the metrics' definitions.
namespace pcqa::test {

struct PointPcaOptions {
  double radius_ratio = 0.008;
  int k = 9;
  std::string colour_space = "rgb";
};

std::vector<double> compute_expected_pointpca(const Cloud& reference, const Cloud& distorted,
                                              const PointPcaOptions& options);

// The count of the points within a radius, and their total variance in position and in RGB.
struct RegionVariances {
  std::size_t count;
  double position;
  double colour;
};

RegionVariances compute_region_variances(std::span<const Point> points, const Point& centre,
                                         double radius);

std::map<std::string, double> compute_expected_psnr(const Cloud& reference, const Cloud& distorted,
                                                    double peak);

}  // namespace pcqa::test
