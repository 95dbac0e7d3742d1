#include "core/metrics/pcqm/point_values.h"

#include <algorithm>
#include <optional>

#include "core/metrics/pcqm/colour_tables.h"
#include "core/search/nearest/cancellation.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/pcqm/point_values.cpp"
#include <hwy/foreach_target.h>

#include "core/metrics/pcqm/formulas-inl.h"
#include "core/metrics/quadric/radius_fit-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

void compute_curvature_tile(const CloudIndex& cloud, const CloudIndex& queries, std::size_t tile,
                            double radius, double scale, float* curvatures,
                            const Workers& workers) {
  RadiusQuadricFitter fitter(cloud, get_unmerged_points(cloud.cloud()), queries, radius,
                             SphereBoundary::kExcluded, ColumnScaling::kNone, workers);
  queries.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    // The squares of larger values would overflow the float sums of a neighbourhood.
    constexpr double kMaxCurvature = 1e16;
    const auto values = store_lanes(to_floats(
        min(scale * compute_mean_curvature(fitter.fit_group(group).quadric), kMaxCurvature)));
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane)
      curvatures[group.ranks[lane]] = values[lane];
  });
}

// Computes the PointValues of one tile.
class PointProjector {
 public:
  PointProjector(const pcqm::ProjectionArguments& arguments, const TraversalTree* tree,
                 pcqm::PointValues* values, const Workers& workers)
      : arguments_(arguments),
        reference_(get_unmerged_points(arguments.reference.cloud())),
        distorted_(get_unmerged_points(arguments.distorted.cloud())),
        values_(values),
        workers_(workers) {
    if (!arguments.get_distorted_tree) return;
    search_.emplace(arguments.distorted, distorted_, tree, arguments.reference, arguments.k,
                    workers);
  }

  // Returns false if it needs the traversal tree, and has none.
  bool project_group(const QueryGroup& group) {
    LaneIndices ranks;
    for (std::size_t lane = 0; lane < kLanes; ++lane)
      ranks[lane] = group.ranks[std::min(lane, group.ranks.size() - 1)];
    LaneIndices nearest = ranks;
    Vec3<VecF32> offset{};
    if (search_) {
      const std::optional<Neighbours> found = search_->find_neighbours(group, nearest);
      if (!found) return false;
      offset = project_queries(group, *found, nearest);
    }
    const LabColour distorted_colour = convert_colours(distorted_, nearest);

    // Duplicates differ only in their own colour. Lanes with fewer repeat their last.
    std::uint32_t max_count = 0;
    for (const std::uint32_t rank : group.ranks)
      max_count = std::max(max_count, reference_.get_end(rank) - reference_.get_begin(rank));
    for (std::uint32_t duplicate = 0; duplicate < max_count; ++duplicate) {
      if (duplicate % kDuplicatesPerPoll == kDuplicatesPerPoll - 1) workers_.check_cancelled();
      LaneIndices indices;
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        indices[lane] = std::min(reference_.get_begin(ranks[lane]) + duplicate,
                                 reference_.get_end(ranks[lane]) - 1);
      }
      store_values(group.ranks, indices, offset, convert_colours(reference_, indices),
                   distorted_colour);
    }
    return true;
  }

 private:
  static constexpr std::uint32_t kDuplicatesPerPoll = 256;

  using LaneIndices = std::array<std::uint32_t, kLanes>;

  struct LabColour {
    std::array<float, kLanes> lightness;
    Chromaticity chromaticity;
  };

  // Returns the offsets to the projections.
  HWY_NOINLINE Vec3<VecF32> project_queries(const QueryGroup& group, const Neighbours found,
                                            const LaneIndices& nearest) const {
    const Vec3F64 queries = to_doubles(load_points(group.points.data()).position());
    std::array<Vec3F64, TraversalSearch::kMaxK> offsets;
    for (std::size_t j = 0; j < arguments_.k; ++j) {
      offsets[j] =
          to_doubles(load_points(found.points, found.offsets + j * kLanes).position()) - queries;
    }
    const QuadricFit fit = fit_quadric_to_offsets(std::span(offsets).first(arguments_.k));
    const Vec3F64 to_nearest =
        to_doubles(load_indexed(distorted_.points.data(), nearest.data()).position()) - queries;
    return to_floats(select_projection(fit.quadric.f, fit.frame.z, to_nearest));
  }

  HWY_NOINLINE LabColour convert_colours(const SortedPoints& cloud,
                                         const LaneIndices& indices) const {
    const auto linearize = [&](std::uint8_t Colour::* channel) HWY_ATTR {
      return gather_lanes([&](std::size_t lane) {
        return tables_.linearize_srgb(cloud.points[indices[lane]].colour.*channel);
      });
    };
    const Vec3<VecF32> lab = convert_linear_rgb_to_cielab(
        {linearize(&Colour::r), linearize(&Colour::g), linearize(&Colour::b)});
    auto lightness = store_lanes(lab.x);
    for (float& value : lightness) value = tables_.convert_lightness(value);
    return {lightness, convert_chromaticity(lab.y, lab.z)};
  }

  void store_values(std::span<const std::uint32_t> ranks, const LaneIndices& indices,
                    const Vec3<VecF32>& offset, const LabColour& reference,
                    const LabColour& distorted) const {
    const auto x = store_lanes(offset.x), y = store_lanes(offset.y), z = store_lanes(offset.z);
    const auto hue_differences =
        store_lanes(compute_hue_difference(reference.chromaticity, distorted.chromaticity));
    const auto reference_chromas = store_lanes(compute_chroma(reference.chromaticity));
    const auto distorted_chromas = store_lanes(compute_chroma(distorted.chromaticity));
    for (std::size_t lane = 0; lane < ranks.size(); ++lane) {
      values_[indices[lane]] = {{x[lane], y[lane], z[lane]},
                                hue_differences[lane],
                                {arguments_.reference_curvatures[ranks[lane]],
                                 reference.lightness[lane], reference_chromas[lane]},
                                {arguments_.distorted_curvatures[ranks[lane]],
                                 distorted.lightness[lane], distorted_chromas[lane]}};
    }
  }

  const pcqm::ProjectionArguments& arguments_;
  const pcqm::ColourTables& tables_ = pcqm::ColourTables::get_instance();
  const SortedPoints reference_;
  const SortedPoints distorted_;
  pcqm::PointValues* const values_;
  const Workers& workers_;
  std::optional<TraversalSearch> search_;
};

bool project_pcqm_tile(const pcqm::ProjectionArguments& arguments, std::size_t tile,
                       const TraversalTree* tree, pcqm::PointValues* values,
                       const Workers& workers) {
  PointProjector projector(arguments, tree, values, workers);
  bool is_complete = true;
  arguments.reference.for_each_group(tile, [&](const QueryGroup& group) HWY_ATTR {
    check_cancelled_per_leaf(arguments.reference, group, workers);
    is_complete = is_complete && projector.project_group(group);
  });
  return is_complete;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(compute_curvature_tile);
HWY_EXPORT(project_pcqm_tile);

LargeArray<float> pcqm::compute_curvatures(const CloudIndex& cloud, const CloudIndex& queries,
                                           double radius, double scale, const Workers& workers) {
  LargeArray<float> curvatures(queries.points().size());
  workers.for_each(queries.tile_count(), [&](std::size_t tile) {
    HWY_DYNAMIC_DISPATCH(compute_curvature_tile)(cloud, queries, tile, radius, scale,
                                                 curvatures.data(), workers);
  });
  return curvatures;
}

LargeArray<pcqm::PointValues> pcqm::compute_point_values(const ProjectionArguments& arguments,
                                                         const Workers& workers) {
  LargeArray<PointValues> values(get_unmerged_points(arguments.reference.cloud()).points.size());
  const auto project_tile = [&](std::size_t tile, const TraversalTree* tree) {
    return HWY_DYNAMIC_DISPATCH(project_pcqm_tile)(arguments, tile, tree, values.data(), workers);
  };
  process_tiles_with_lazy_tree(arguments.reference.tile_count(), project_tile,
                               arguments.get_distorted_tree, workers);
  return values;
}

}  // namespace pcqa
#endif
