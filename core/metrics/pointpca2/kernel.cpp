#include "core/metrics/pointpca2/kernel.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "core/base/object_pool.h"
#include "core/cloud/colour.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/pointpca2/kernel.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/pointpca2/accumulator-inl.h"
#include "core/metrics/pooling-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Walks the queries once for all distorted clouds.
class PointPca2Kernel {
 public:
  explicit PointPca2Kernel(const pointpca2::KernelArguments& arguments)
      : normalizer_(arguments.k),
        reference_rows_(arguments.k),
        distorted_rows_(arguments.k),
        arguments_(arguments),
        has_colour_(arguments.channels != Channels::kGeometryOnly),
        has_geometry_(arguments.channels != Channels::kColourOnly),
        request_{arguments.k, has_colour_ ? convert_to_ycbcr : nullptr, &arguments.workers},
        reference_search_(arguments.reference, arguments.queries, request_, arguments.cache),
        comparisons_(arguments.distorted.size()) {
    shapes_.push_back(&reference_);
    for (auto&& [comparison, cloud] : std::views::zip(comparisons_, arguments.distorted)) {
      comparison.cloud = cloud;
      if (cloud->shares_tree_with(arguments.reference)) continue;
      comparison.search = cloud->create_search(arguments.queries, request_);
      shapes_.push_back(&comparison.neighbourhood);
    }
  }

  void measure_tile(std::size_t tile) {
    reference_search_.start_tile(tile);
    arguments_.queries.for_each_group(tile, [&](const QueryGroup& group) { measure_group(group); });
  }

  // The sums for one distorted cloud since the previous call.
  pointpca2::TileMeans take_totals(std::size_t cloud) {
    return comparisons_[cloud].pool.take_totals();
  }

 private:
  static constexpr std::size_t kPredictorCount = pointpca2::kPredictors.size();
  static_assert(kPredictorCount == kColourSamples + kGeometrySamples);

  struct Neighbourhood {
    NeighbourhoodMoments sums;
    PrincipalComponents components;
  };

  // The state for one distorted cloud.
  struct Comparison {
    Neighbourhood neighbourhood;
    CrossMoments cross;
    SamplePool<kPredictorCount> pool;
    const CloudIndex* cloud = nullptr;
    std::unique_ptr<NeighbourSearch> search;  // Null if the geometries are equal.
    LargeArray<Point> points;                 // Used instead of that search.
  };

  void measure_group(const QueryGroup& group) {
    // On degenerate geometry one tile can exceed the cancellation latency.
    if (group_count_++ % 8 == 0) arguments_.workers.check_cancelled();
    accumulate_moments(group);
    if (has_colour_) compare_colours();
    if (has_geometry_) {
      compute_eigensystems();
      compare_geometry();
    }
    for (Comparison& comparison : comparisons_) {
      const std::span samples(comparison.pool.get_next_samples());
      if (arguments_.observer) notify_observer(group, samples);
      discard_outlier_samples(group, samples);
      comparison.pool.commit_samples(group.ranks.size());
    }
  }

  void accumulate_moments(const QueryGroup& group) {
    const Neighbours in_reference = reference_search_.find(group);
    reference_rows_.load_neighbours(in_reference, reference_.sums);
    if (has_colour_) reference_rows_.sum_colours(reference_.sums);
    for (Comparison& comparison : comparisons_) {
      NeighbourhoodMoments& sums = comparison.neighbourhood.sums;
      if (comparison.search) {
        send_density_hints(group, in_reference, comparison);
        distorted_rows_.load_neighbours(comparison.search->find(group), sums);
        if (has_geometry_) distorted_rows_.sum_offset_products(reference_rows_, comparison.cross);
      } else if (has_colour_) {
        load_colours_at_ranks(in_reference, comparison);
      }
      if (has_colour_)
        distorted_rows_.sum_colours_and_products(reference_rows_, sums, comparison.cross);
    }
  }

  // With equal geometry, the same ranks are the neighbours in both clouds.
  void load_colours_at_ranks(const Neighbours& in_reference, Comparison& comparison) {
    if (in_reference.has_new_points) {
      copy_ranked_points(comparison.cloud->points(), {in_reference.ranks, in_reference.point_count},
                         request_, comparison.points);
    }
    distorted_rows_.load_colours(comparison.points.data(), in_reference.offsets);
  }

  void send_density_hints(const QueryGroup& group, const Neighbours& in_reference,
                          const Comparison& comparison) const {
    if (2 * comparison.cloud->points().size() <= arguments_.reference.points().size()) return;
    const PointLanes last =
        load_points(in_reference.points, in_reference.offsets + (arguments_.k - 1) * kLanes);
    std::array<float, kLanes> hints;
    hn::StoreU(last.squared_distance(load_points(group.points.data())), kF32Tag, hints.data());
    comparison.search->set_density_hints(hints);
  }

  HWY_NOINLINE void compare_colours() {
    const ColourStatistics in_reference(reference_.sums, normalizer_);
    for (Comparison& comparison : comparisons_) {
      compute_colour_samples(in_reference, comparison.neighbourhood.sums, comparison.cross,
                             normalizer_,
                             std::span(comparison.pool.get_next_samples()).first<kColourSamples>());
    }
  }

  // An odd one is paired with itself.
  void compute_eigensystems() {
    for (std::size_t i = 0; i < shapes_.size(); i += 2) {
      Neighbourhood& first = *shapes_[i];
      Neighbourhood& second = *shapes_[std::min(i + 1, shapes_.size() - 1)];
      compute_principal_components(first.sums.moments, second.sums.moments, normalizer_,
                                   first.components, second.components);
    }
  }

  HWY_NOINLINE void compare_geometry() {
    const LocalFrame frame(reference_.sums, reference_.components, normalizer_);
    for (Comparison& comparison : comparisons_) {
      const auto samples = std::span(comparison.pool.get_next_samples()).last<kGeometrySamples>();
      if (comparison.search) {
        const Neighbourhood& distorted = comparison.neighbourhood;
        compute_geometry_samples(reference_.sums, frame, distorted.sums, distorted.components,
                                 comparison.cross, normalizer_, samples);
      } else {
        compute_equal_geometry_samples(frame, samples);
      }
    }
  }

  // The pool ignores NaN.
  void discard_outlier_samples(const QueryGroup& group, std::span<VecF32> samples) const {
    const Aabbf& bounds = arguments_.pooled_bounds;
    const PointLanes queries = load_points(group.points.data());
    const auto is_outside = [&](VecF32 values, std::size_t axis) HWY_ATTR {
      return hn::Or(values<broadcast(bounds.min[axis]), values> broadcast(bounds.max[axis]));
    };
    const MaskF32 is_outlier = hn::Or(hn::Or(is_outside(queries.x, 0), is_outside(queries.y, 1)),
                                      is_outside(queries.z, 2));
    if (hn::AllFalse(kF32Tag, is_outlier)) return;
    for (VecF32& sample : samples) sample = hn::IfThenElse(is_outlier, hn::NaN(kF32Tag), sample);
  }

  static void convert_to_ycbcr(std::span<Point> points) {
    // The compiler vectorises a loop of fixed length over packed colours.
    std::array<std::uint32_t, 32> packed{};
    for (; !points.empty(); points = points.subspan(std::min(packed.size(), points.size()))) {
      const std::size_t count = std::min(packed.size(), points.size());
#pragma GCC unroll 8
      for (std::size_t i = 0; i < count; ++i)
        packed[i] = std::bit_cast<std::uint32_t>(points[i].colour);
      for (std::uint32_t& colour : packed) colour = to_ycbcr(colour);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < count; ++i) points[i].colour = std::bit_cast<Colour>(packed[i]);
    }
  }

  void notify_observer(const QueryGroup& group, std::span<const VecF32> samples) const {
    const auto* by_predictor = reinterpret_cast<const float*>(samples.data());
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
      std::array<float, kPredictorCount> point_samples;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < kPredictorCount; ++i)
        point_samples[i] = by_predictor[i * kLanes + lane];
      arguments_.observer(group.ranks[lane], point_samples);
    }
  }

  const FloatMomentNormalizer normalizer_;
  Neighbourhood reference_{};
  NeighbourRows reference_rows_;
  NeighbourRows distorted_rows_;  // Of each distorted cloud in turn.
  const pointpca2::KernelArguments& arguments_;
  const bool has_colour_;
  const bool has_geometry_;
  const SearchRequest request_;
  CachedSearch reference_search_;
  std::size_t group_count_ = 0;
  LargeArray<Comparison> comparisons_;
  std::vector<Neighbourhood*> shapes_;  // The neighbourhoods that need their own eigensystem.
};

std::vector<std::vector<double>> measure_pointpca2_clouds(
    const pointpca2::KernelArguments& arguments) {
  // Adjacent tiles share cached points, so a task has several if there are enough to keep threads
  // busy.
  const std::size_t tile_count = arguments.queries.tile_count();
  const std::size_t tiles_per_task = std::clamp<std::size_t>(tile_count / 128, 1, 4);
  const std::size_t task_count = (tile_count + tiles_per_task - 1) / tiles_per_task;
  std::vector parts(arguments.distorted.size(), std::vector<pointpca2::TileMeans>(task_count));
  ObjectPool<PointPca2Kernel> kernels([&] { return std::make_unique<PointPca2Kernel>(arguments); });
  arguments.workers.for_each_range(tile_count, tiles_per_task,
                                   [&](std::size_t begin, std::size_t end) {
                                     kernels.use_object([&](PointPca2Kernel& kernel) {
                                       for (std::size_t tile = begin; tile < end; ++tile)
                                         kernel.measure_tile(tile);
                                       for (std::size_t i = 0; i < parts.size(); ++i)
                                         parts[i][begin / tiles_per_task] = kernel.take_totals(i);
                                     });
                                   });
  std::vector<std::vector<double>> values(parts.size());
  for (std::size_t i = 0; i < parts.size(); ++i) values[i] = pool_means(parts[i]);
  return values;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(measure_pointpca2_clouds);

std::vector<std::vector<double>> pointpca2::measure_clouds(const KernelArguments& arguments) {
  return HWY_DYNAMIC_DISPATCH(measure_pointpca2_clouds)(arguments);
}

}  // namespace pcqa
#endif
