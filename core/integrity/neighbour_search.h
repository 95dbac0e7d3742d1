#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/cloud/far_outliers.h"
#include "core/search/cloud_index.h"
#include "core/search/distance.h"
#include "core/search/kd_tree/traversal.h"

// Queries on a cloud's k-d tree, for the few thousand points that the rules sample.
namespace pcqa::integrity {

inline constexpr std::size_t kSurfacePointCount = 9;

struct Neighbour {
  const Point* point;
  double squared_distance;

  bool operator==(const Neighbour&) const = default;
};

// The nearest point of `cloud` to each query. Of equidistant points, it is the first that a
// nearest-first traversal reaches. These searches are fastest if consecutive queries are close.
std::vector<Neighbour> find_nearest_points(const CloudIndex& cloud,
                                           std::span<const Point* const> queries);

// The kSurfacePointCount nearest points for each query, nearest first. `cloud` must have that many.
std::vector<Neighbour> find_surface_points(const CloudIndex& cloud,
                                           std::span<const Point* const> queries);

// The distorted point nearest to each of `points`, which are elements of `reference`. Where the
// geometry is lossless, that is the point of the same rank, and needs no search.
std::vector<Neighbour> find_distorted_matches(const CloudIndex& reference,
                                              const CloudIndex& distorted,
                                              std::span<const Point* const> points);

// Collects every `stride`-th point within a radius.
class StridedRadiusPolicy {
 public:
  StridedRadiusPolicy(const CloudIndex& cloud, const Point& query, double radius,
                      std::size_t stride)
      : cloud_(cloud), query_(query), squared_radius_(radius * radius), stride_(stride) {}

  double compute_lower_bound(const Node& node) const {
    return precise_squared_distance(query_, node.box);
  }
  bool should_visit(double bound) const { return bound <= squared_radius_; }

  void visit_leaf(const Node& leaf) {
    for (std::size_t i = (leaf.begin + stride_ - 1) / stride_ * stride_; i < leaf.end;
         i += stride_) {
      const Point& point = cloud_.points()[cloud_.tree().ranks[i]];
      if (precise_squared_distance(query_, point) <= squared_radius_) points_.push_back(&point);
    }
  }

  const std::vector<const Point*>& points() const { return points_; }

 private:
  const CloudIndex& cloud_;
  Point query_;
  double squared_radius_;
  std::size_t stride_;
  std::vector<const Point*> points_;
};

// At most `max_count` points at equal intervals of the tree order: a spatially stratified sample.
inline std::vector<const Point*> sample_points(const CloudIndex& cloud, std::size_t max_count) {
  const std::size_t point_count = cloud.points().size();
  std::vector<const Point*> sample(std::min(point_count, max_count));
  for (std::size_t i = 0; i < sample.size(); ++i)
    sample[i] =
        &cloud.points()[cloud.tree().ranks[(2 * i + 1) * point_count / (2 * sample.size())]];
  return sample;
}

// Like sample_points, without the far outliers, which no metric scores either. Never empty.
inline std::vector<const Point*> sample_inliers(const CloudIndex& cloud,
                                                const InlierExtent& inliers,
                                                std::size_t max_count) {
  std::vector<const Point*> sample = sample_points(cloud, max_count);
  if (inliers.outlier_count == 0) return sample;
  const auto is_outlier = [&](const Point* point) { return !inliers.contains(*point); };
  if (!std::ranges::all_of(sample, is_outlier)) std::erase_if(sample, is_outlier);
  return sample;
}

}  // namespace pcqa::integrity
