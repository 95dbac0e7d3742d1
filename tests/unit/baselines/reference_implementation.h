#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "core/cloud/cloud.h"
#include "core/metrics/metric_descriptor.h"

// Brute-force, scalar, double-precision implementations of the metrics' definitions.
namespace pcqa::test {

using PredictorValues = std::map<std::string, double>;

// nanoflann's tree, built by sequential swaps, and traversed without pruning.
class ReferenceTree {
 public:
  ReferenceTree(std::span<const Point> points, bool is_pcqm);

  // The indices of the `count` nearest points, by distance and then by visit order.
  std::vector<int> find_nearest(const Point& query, std::size_t count) const;

 private:
  struct Node {
    int begin, end;
    int axis = 0;
    double left_max = 0, right_min = 0;
    int left = -1, right = -1;
  };

  int build_node(int begin, int end, Vec3d low, Vec3d high);
  void append_visit_order(int node, const Point& query, std::vector<int>& order) const;

  std::vector<Point> points_;
  bool is_pcqm_;
  std::vector<int> indices_;
  std::vector<Node> nodes_;
};

// f1 to f6, and pcqm.
PredictorValues compute_expected_pcqm(const Cloud& reference, const Cloud& distorted, double ratio,
                                      double radius_factor, int k);

// The predictors of both pointssim and angular, for a reference whose coordinates are not integers.
PredictorValues compute_expected_pointssim(const Cloud& reference, const Cloud& distorted,
                                           double ratio, int k);

// geometry, luminance and joint.
PredictorValues compute_expected_point_to_distribution(const Cloud& reference,
                                                       const Cloud& distorted, double unit, int k);

// The errors NAME_ab and NAME_ba of psnr with ties = pc_error. `options` holds duplicates,
// colour_match, average_normals and mse_space. The clouds need normals and integer reflectance.
PredictorValues compute_expected_pc_error(const Cloud& reference, const Cloud& distorted,
                                          const Parameters& options);

}  // namespace pcqa::test
