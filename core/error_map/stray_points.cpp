#include "core/error_map/stray_points.h"

#include <algorithm>
#include <cstdint>

#include "core/search/distance.h"
#include "core/search/kd_tree/traversal.h"

namespace pcqa::error_map {
namespace {

// The squared distance from `point` to the farthest corner of `box`.
double compute_max_squared_distance(const Point& point, const Aabbf& box) {
  Vec3d offset = vec3_cast<double>(get_position(point));
  for (std::size_t axis = 0; axis < 3; ++axis) {
    offset[axis] = std::max(offset[axis] - box.min[axis], box.max[axis] - offset[axis]);
  }
  return squared_length(offset);
}

// Tests whether a cloud has any point within a radius of a query. The radius spans many points, so
// the last neighbour found is cached: it usually answers the next queries too.
class AnyNeighbourSearch {
 public:
  AnyNeighbourSearch(const CloudIndex& cloud, double radius)
      : cloud_(cloud), squared_radius_(radius * radius), neighbour_(cloud.points().front()) {}

  // Whether the cached neighbour is within the radius of every position in `box`.
  bool covers_box(const Aabbf& box) const {
    return compute_max_squared_distance(neighbour_, box) <= squared_radius_;
  }

  bool has_neighbour(const Point& query) {
    query_ = query;
    is_found_ = is_within_radius(neighbour_);
    if (!is_found_) traverse_nearest_first(cloud_.tree(), cloud_.tree().root(), *this);
    return is_found_;
  }

  // The TraversalPolicy.
  double compute_lower_bound(const Node& node) const {
    return precise_squared_distance(query_, node.box);
  }
  bool should_visit(double bound) const { return !is_found_ && bound <= squared_radius_; }
  void visit_leaf(const Node& leaf) {
    for (const std::uint32_t rank : cloud_.tree().get_ranks(leaf)) {
      if (!is_within_radius(cloud_.points()[rank])) continue;
      neighbour_ = cloud_.points()[rank];
      is_found_ = true;
      return;
    }
  }

 private:
  bool is_within_radius(const Point& point) const {
    return precise_squared_distance(point, query_) <= squared_radius_;
  }

  const CloudIndex& cloud_;
  const double squared_radius_;
  Point neighbour_;
  Point query_{};
  bool is_found_ = false;
};

}  // namespace

std::vector<Point> find_stray_points(const CloudIndex& reference, const CloudIndex& distorted,
                                     double radius, const Workers& workers) {
  const std::span<const Point> points = distorted.points();
  std::vector<std::uint8_t> is_stray(points.size());
  workers.for_each(distorted.tile_count(), [&](std::size_t tile) {
    AnyNeighbourSearch search(reference, radius);
    distorted.for_each_group(tile, [&](const QueryGroup& group) {
      if (search.covers_box(group.box)) return;
      workers.check_cancelled();
      for (const std::uint32_t rank : group.ranks) {
        is_stray[rank] = search.has_neighbour(points[rank]) ? 0 : 1;
      }
    });
  });

  std::vector<Point> strays;
  strays.reserve(std::ranges::count(is_stray, 1));
  for (std::size_t rank = 0; rank < points.size(); ++rank) {
    if (is_stray[rank] != 0) strays.push_back(points[rank]);
  }
  return strays;
}

}  // namespace pcqa::error_map
