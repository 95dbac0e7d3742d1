#include "core/metrics/point_to_distribution/kernel.h"

#include <cfloat>
#include <optional>
#include <vector>

#include "core/metrics/point_to_distribution/distance_sums.h"
#include "core/search/nearest/cancellation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/point_to_distribution/kernel.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/lane_access-inl.h"
#include "core/metrics/point_to_distribution/formulas-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE VecF32 extract_luma(const PointLanes& points) {
  return compute_scaled_luma({extract_channel<0>(points.payload),
                              extract_channel<1>(points.payload),
                              extract_channel<2>(points.payload)});
}

// Measures the groups of one tile.
class DistanceAccumulator {
 public:
  explicit DistanceAccumulator(const point_to_distribution::KernelArguments& arguments)
      : arguments_(arguments),
        k_(arguments.k),
        min_determinant_(1e-6 * std::pow(arguments.unit, 6)) {}

  const point_to_distribution::DistanceSums& sums() const { return sums_; }

  void add_group(const QueryGroup& group, const Neighbours& found) {
    const auto& [source, target, _, k, unit, is_symmetric] = arguments_;
    const auto load_queries = [&](std::span<const Point> points) HWY_ATTR {
      return load_records([&](std::size_t lane) {
        return &points[group.ranks[std::min(lane, group.ranks.size() - 1)]];
      });
    };
    const PointLanes queries = load_queries(source.points);
    load_neighbours(found, to_doubles(queries.position()));
    const auto [distances, nearest_distances] = measure_geometry();
    // The search's copies of the points have rounded mean colours.
    if (target.points.data() != target.index.points().data()) load_lumas(found, target.points);
    const auto luminances = store_lanes(measure_luminance(queries));
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
      sums_.add_geometry(distances[lane], nearest_distances[lane]);
      sums_.luminance_sum += luminances[lane];
    }
    if (!is_symmetric) return;
    load_lumas(found, source.points);
    const auto reverse_luminances = store_lanes(measure_luminance(load_queries(target.points)));
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane)
      sums_.reverse_luminance_sum += reverse_luminances[lane];
  }

 private:
  HWY_NOINLINE void load_neighbours(const Neighbours found, const Vec3F64 queries) {
    for (std::size_t j = 0, k = k_; j < k; ++j) {
      const PointLanes points = load_points(found.points, found.offsets + j * kLanes);
      offsets_[j] = to_doubles(points.position()) - queries;
      lumas_[j] = extract_luma(points);
    }
  }

  HWY_NOINLINE void load_lumas(const Neighbours found, std::span<const Point> points) {
    for (std::size_t j = 0; j < k_; ++j) {
      lumas_[j] = extract_luma(
          load_records([&](std::size_t lane) { return &points[found.get_rank(j, lane)]; }));
    }
  }

  // The Mahalanobis distances, and the distances to the nearest points.
  HWY_NOINLINE std::array<std::array<double, kLanes>, 2> measure_geometry() const {
    const auto offsets = std::span(offsets_).first(k_);
    Vec3F64 sum{};
    VecF64 nearest = DBL_MAX;
    for (const Vec3F64& offset : offsets) {
      sum = sum + offset;
      nearest = min(nearest, dot(offset, offset));
    }
    const Vec3F64 centroid = VecF64(1.0 / k_) * sum;
    Symmetric3<VecF64> scatter{};
    for (const Vec3F64& offset : offsets) add_outer_square(offset - centroid, scatter);
    return {store_lanes(compute_mahalanobis_distance(centroid, scatter, k_, min_determinant_)),
            store_lanes(sqrt(nearest) * (1 / arguments_.unit))};
  }

  HWY_NOINLINE VecF64 measure_luminance(const PointLanes& queries) const {
    const VecF32 first = lumas_.front();
    VecF64 sum = 0.0, squares = 0.0;
    for (std::size_t j = 1; j < k_; ++j) {
      const VecF64 offset = to_doubles(lumas_[j] - first);
      sum = sum + offset;
      squares = mul_add(offset, offset, squares);
    }
    return compute_luminance_distance(to_doubles(extract_luma(queries) - first), sum, squares,
                                      MomentNormalizer(static_cast<double>(k_)));
  }

  const point_to_distribution::KernelArguments& arguments_;
  const std::size_t k_;
  const double min_determinant_;
  point_to_distribution::DistanceSums sums_;
  // Of the current group's neighbours.
  std::array<Vec3F64, TraversalSearch::kMaxK> offsets_;
  std::array<VecF32, TraversalSearch::kMaxK> lumas_;
};

// Returns false if it needs the traversal tree, and `tree` is null.
bool measure_distribution_tile(const point_to_distribution::KernelArguments& arguments,
                               std::size_t tile, const TraversalTree* tree,
                               point_to_distribution::DistanceSums& sums, const Workers& workers) {
  const CloudIndex& source = arguments.source.index;
  const CloudIndex& target = arguments.target.index;
  TraversalSearch search(target, get_merged_points(target.cloud()), tree, source, arguments.k,
                         workers);
  DistanceAccumulator accumulator(arguments);
  bool is_complete = true;
  source.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    if (!is_complete) return;
    check_cancelled_per_leaf(source, group, workers);
    const std::optional<Neighbours> found = search.find_neighbours(group);
    is_complete = found.has_value();
    if (found) accumulator.add_group(group, *found);
  });
  sums = accumulator.sums();
  return is_complete;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(measure_distribution_tile);

point_to_distribution::MeanDistances point_to_distribution::measure_direction(
    const KernelArguments& arguments, const Workers& workers) {
  std::vector<DistanceSums> tiles(arguments.source.index.tile_count());
  const auto measure_tile = [&](std::size_t tile, const TraversalTree* tree) {
    return HWY_DYNAMIC_DISPATCH(measure_distribution_tile)(arguments, tile, tree, tiles[tile],
                                                           workers);
  };
  process_tiles_with_lazy_tree(tiles.size(), measure_tile, arguments.get_target_tree, workers);
  DistanceSums total;
  for (const DistanceSums& tile : tiles) total.add(tile);
  const auto count = static_cast<double>(arguments.source.points.size());
  return {total.compute_mean_geometry(count), total.luminance_sum / count,
          total.reverse_luminance_sum / count};
}

}  // namespace pcqa
#endif
