#include "core/metrics/psnr/nearest_distances.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <vector>

#include "core/search/kd_tree/traversal.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/psnr/nearest_distances.cpp"
#include <hwy/foreach_target.h>

#include "core/math/moments-inl.h"
#include "core/metrics/lane_access-inl.h"
#include "core/search/knn/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Extends a range of squared nearest distances by the points of one leaf at a time. A point's
// distance within its own leaf is an upper bound, so the tree is searched only for the few that
// could extend the range.
class NearestRangeFinder {
 public:
  NearestRangeFinder(const CloudIndex& cloud, const SortedPoints& points,
                     const psnr::DistanceRange& known_range, const Workers& workers)
      : tree_(cloud.tree()),
        merged_(cloud.points().data()),
        points_(points),
        min_possible_(cloud.cloud().has_integer_coordinates ? 1 : 0),
        workers_(workers),
        range_(known_range) {}

  const psnr::DistanceRange& range() const { return range_; }

  void add_leaf(const Node& leaf) {
    const auto ranks = tree_.get_ranks(leaf);
    const auto next_ranks = std::span(tree_.ranks).subspan(leaf.end);
    for (const std::uint32_t rank : next_ranks.first(std::min(kLeafPoints, next_ranks.size())))
      __builtin_prefetch(merged_ + rank);
    const LeafDistances bounds = measure_distances(leaf, leaf);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      double distance = bounds[i];
      if (points_.get_end(ranks[i]) - points_.get_begin(ranks[i]) > 1) distance = 0;
      if (distance > range_.max) {
        PointSearch search{*this, merged_[ranks[i]], distance};
        traverse_nearest_first(tree_, tree_.root(), search);
        distance = search.nearest;
      }
      range_ = {std::min(range_.min, distance), std::max(range_.max, distance)};
    }
    if (range_.min > min_possible_) find_closer_pairs(leaf, tree_.root());
  }

 private:
  using LeafDistances = std::array<double, kLeafPoints>;

  // A TraversalPolicy that stops once `query` cannot raise the maximum.
  struct PointSearch {
    NearestRangeFinder& finder;
    Point query;
    double nearest;

    double compute_lower_bound(const Node& node) const {
      return precise_squared_distance(query, node.box);
    }
    bool should_visit(double bound) const { return bound < nearest && nearest > finder.range_.max; }
    void visit_leaf(const Node& leaf) {
      finder.count_leaf();
      for (const std::uint32_t rank : finder.tree_.get_ranks(leaf)) {
        const double distance = precise_squared_distance(query, finder.merged_[rank]);
        nearest = std::min(nearest, distance > 0 ? distance : nearest);
      }
    }
  };

  void count_leaf() {
    if (++leaf_count_ % kLeavesPerCancellationCheck == 0) workers_.check_cancelled();
  }

  // From each point of `from` to its nearest other point in `to`.
  HWY_NOINLINE LeafDistances measure_distances(const Node& from, const Node& to) {
    count_leaf();
    std::array<Vec3d, kLeafPoints> targets;
    std::ranges::transform(tree_.get_ranks(to), targets.begin(), [&](std::uint32_t rank) {
      return vec3_cast<double>(get_position(merged_[rank]));
    });
    LeafDistances distances;
    for (std::size_t i = 0; i < from.size(); i += kLanes) {
      const Vec3F64 queries =
          to_doubles(gather_points(merged_, tree_.get_ranks(from), i).position());
      VecF64 nearest = double{INFINITY};
      for (const Vec3d& target : std::span(targets).first(to.size())) {
        // The sum has the order of precise_squared_distance.
        const Vec3F64 offset = queries - Vec3F64{target.x, target.y, target.z};
        const VecF64 distance = offset.x * offset.x + offset.y * offset.y + offset.z * offset.z;
        nearest = min(nearest, select(0.0 < distance, distance, double{INFINITY}));
      }
      std::ranges::copy(store_lanes(nearest), &distances[i]);
    }
    return distances;
  }

  // Lowers the minimum by the pairs between `leaf` and the later leaves below `node`.
  void find_closer_pairs(const Node& leaf, const Node& node) {
    const auto get_gap = [&](float Vec3f::* axis) {
      return std::max({double{leaf.box.min.*axis} - node.box.max.*axis,
                       double{node.box.min.*axis} - leaf.box.max.*axis, 0.0});
    };
    if (node.end <= leaf.end ||
        squared_length(get_gap(&Vec3f::x), get_gap(&Vec3f::y), get_gap(&Vec3f::z)) >= range_.min)
      return;
    for (const Node& child : tree_.children(node)) find_closer_pairs(leaf, child);
    if (!node.is_leaf()) return;
    const LeafDistances distances = measure_distances(leaf, node);
    range_.min = std::min(range_.min, std::ranges::min(std::span(distances).first(leaf.size())));
  }

  const Tree& tree_;
  const Point* const merged_;
  const SortedPoints points_;
  const double min_possible_;  // Between distinct points.
  const Workers& workers_;
  psnr::DistanceRange range_;
  std::size_t leaf_count_ = 0;
};

psnr::DistanceRange extend_range_by_tile(const CloudIndex& cloud, const SortedPoints& points,
                                         std::size_t tile, const psnr::DistanceRange& known_range,
                                         const Workers& workers) {
  NearestRangeFinder finder(cloud, points, known_range, workers);
  cloud.tree().for_each_subtree(cloud.get_tile_root(tile), kLeafPoints,
                                [&](const Node& leaf) HWY_ATTR { finder.add_leaf(leaf); });
  return finder.range();
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(extend_range_by_tile);

psnr::DistanceRange psnr::compute_nearest_distance_range(const CloudIndex& cloud,
                                                         const SortedPoints& points,
                                                         const Workers& workers) {
  // All are squared. A lost update of the first two only prunes less.
  std::atomic<double> known_min = INFINITY, known_max = 0;
  std::vector<DistanceRange> tiles(cloud.tile_count());
  workers.for_each(tiles.size(), [&](std::size_t tile) {
    tiles[tile] = HWY_DYNAMIC_DISPATCH(extend_range_by_tile)(cloud, points, tile,
                                                             {known_min, known_max}, workers);
    if (tiles[tile].min < known_min) known_min = tiles[tile].min;
    if (tiles[tile].max > known_max) known_max = tiles[tile].max;
  });
  return {std::sqrt(std::ranges::min(tiles, {}, &DistanceRange::min).min),
          std::sqrt(std::ranges::max(tiles, {}, &DistanceRange::max).max)};
}

}  // namespace pcqa
#endif
