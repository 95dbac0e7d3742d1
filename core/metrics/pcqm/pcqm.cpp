#include "core/metrics/pcqm/pcqm.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/metrics/neighbourhood_radius.h"
#include "core/metrics/parameters.h"
#include "core/metrics/pcqm/features.h"
#include "core/metrics/pooling.h"
#include "core/metrics/traversal_order/traversal_search.h"

namespace pcqa {
namespace {

constexpr auto kPcqmPredictors = std::to_array<PredictorInfo>({
    {"pcqm",
     "0.0057 f3 + 0.9771 f4 + 0.0172 f6",
     Attribute::kGeometryAndColour,
     Direction::kLowerIsBetter,
     0.0,
     "PCQM",
     {},
     true},
    {"f1", "change in curvature", Attribute::kGeometry, Direction::kLowerIsBetter, 0.0, "PCQM f1"},
    {"f2", "change in curvature contrast", Attribute::kGeometry, Direction::kLowerIsBetter, 0.0,
     "PCQM f2"},
    {"f3", "change in curvature structure", Attribute::kGeometry, Direction::kLowerIsBetter, 0.0,
     "PCQM f3"},
    {"f4", "change in lightness", Attribute::kColour, Direction::kLowerIsBetter, 0.0, "PCQM f4"},
    {"f5", "change in lightness contrast", Attribute::kColour, Direction::kLowerIsBetter, 0.0,
     "PCQM f5"},
    {"f6", "change in lightness structure", Attribute::kColour, Direction::kLowerIsBetter, 0.0,
     "PCQM f6"},
    {"f7", "change in chroma (approximate)", Attribute::kColour, Direction::kLowerIsBetter, 0.0,
     "PCQM f7"},
    {"f8", "change in hue (approximate)", Attribute::kColour, Direction::kLowerIsBetter, 0.0,
     "PCQM f8"},
});

constexpr auto kPcqmParameters = std::to_array<ParameterInfo>({
    {"radius_ratio", "radius of each curvature fit, over the reference's extent", "0.004", false},
    {"radius_factor", "radius of each neighbourhood, over that of the curvature fit", "2", false},
    {"k", "distorted points that each projection is fitted to", "20", false},
});

// The authors' extent: the largest |min| + max(max, 0) of any axis, in the file's coordinates.
double compute_pcqm_extent(const Aabbf& bounds, const Origin& origin) {
  double extent = 0;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    extent = std::max(extent, std::abs(bounds.min[axis] + origin[axis]) +
                                  std::max(bounds.max[axis] + origin[axis], 0.0));
  }
  return extent;
}

// The authors' extent includes the distance from the origin, so it can make every neighbourhood
// cover the whole cloud.
std::vector<Finding> check_pcqm_extent(double extent, const Aabbf& bounds) {
  if (extent <= 10 * bounds.get_longest_extent()) return {};
  return {
      {"far_from_origin",
       fmt::format("PCQM's radii include the distance from the origin: its extent is {:.6g}, but "
                   "the reference's longest side is {:.6g}; translate both clouds to the origin",
                   extent, bounds.get_longest_extent())}};
}

class Pcqm final : public Metric {
 public:
  explicit Pcqm(const Parameters& parameters)
      : ratio_(parse_real_parameter(parameters, "radius_ratio", 1e-9, 1)),
        radius_factor_(parse_real_parameter(parameters, "radius_factor", 0.1, 100)),
        k_(parse_integer_parameter(parameters, "k", 1, TraversalSearch::kMaxK)) {}

  std::size_t get_min_point_count() const override { return 1; }

  bool needs_file_order() const override { return true; }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) const override {
    return estimate_file_order_bytes(reference_points + distorted_points) +
           TraversalTree::estimate_bytes(distorted_points) +
           reference_points * (sizeof(pcqm::PointValues) + 2 * sizeof(float)) +
           estimate_max_tile_count(reference_points) * sizeof(PartialMeans<pcqm::kFeatureCount>);
  }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    const Aabbf& bounds = input.reference.get_inlier_extent(workers).bounds;
    const double extent = compute_pcqm_extent(bounds, input.reference.cloud().origin);
    const double radius = ratio_ * extent;
    std::vector<Finding> findings = check_pcqm_extent(extent, bounds);
    check_input(input, radius, findings.empty() ? "lower radius_ratio" : findings.front().message,
                workers);

    const LargeArray<pcqm::PointValues> point_values =
        compute_point_values(input, radius, extent, workers);
    std::vector<double> values = compute_features(input.reference.get_index(workers), point_values,
                                                  radius_factor_ * radius, workers);
    values.insert(values.begin(), 0.0057 * values[2] + 0.9771 * values[3] + 0.0172 * values[5]);
    return {std::move(values),
            {{"radius_ratio", fmt::to_string(ratio_)},
             {"radius", fmt::to_string(static_cast<float>(radius))},
             {"radius_factor", fmt::to_string(radius_factor_)},
             {"k", fmt::to_string(k_)}},
            std::move(findings)};
  }

 private:
  void check_input(const MetricInput& input, double radius, std::string_view advice,
                   const Workers& workers) const {
    const std::size_t distorted_count = get_unmerged_points(input.distorted.cloud()).points.size();
    if (distorted_count < k_) {
      throw InputError(fmt::format("too few points: the distorted cloud has {}, and pcqm needs {}",
                                   distorted_count, k_));
    }
    // Squared distances near the radius must fit in float.
    if (radius < 1e-15 || radius > 1e15) {
      throw InputError(fmt::format(
          "pcqm needs a radius from 1e-15 to 1e15, but the reference's extent gives {:.6g}",
          radius));
    }
    const CloudIndex& reference = input.reference.get_index(workers);
    check_neighbourhood_size(reference, reference, std::max(radius_factor_, 1.0) * radius, advice);
    check_neighbourhood_size(input.distorted.get_index(workers), reference, radius, advice);
  }

  LargeArray<pcqm::PointValues> compute_point_values(const MetricInput& input, double radius,
                                                     double extent, const Workers& workers) {
    const CloudIndex& reference = input.reference.get_index(workers);
    const CloudIndex& distorted = input.distorted.get_index(workers);
    if (reference_curvatures_.empty())
      reference_curvatures_ =
          pcqm::compute_curvatures(reference, reference, radius, extent, workers);
    if (input.distorted.shares_geometry() &&
        reference.cloud().duplicates + distorted.cloud().duplicates == 0) {
      return pcqm::compute_point_values(
          {reference, distorted, nullptr, k_, reference_curvatures_, reference_curvatures_},
          workers);
    }
    const LargeArray<float> distorted_curvatures =
        pcqm::compute_curvatures(distorted, reference, radius, extent, workers);
    const auto get_tree = [&] {
      return input.distorted.get_traversal_tree(TieOrder::kPcqm, workers);
    };
    return pcqm::compute_point_values(
        {reference, distorted, get_tree, k_, reference_curvatures_, distorted_curvatures}, workers);
  }

  const double ratio_;
  const double radius_factor_;
  const std::size_t k_;
  LargeArray<float> reference_curvatures_;
};

constexpr auto kPcqmFindingKinds = std::to_array<std::string_view>({"far_from_origin"});

}  // namespace

constinit const MetricInfo kPcqm{
    .name = "pcqm",
    .label = "PCQM",
    .summary = "compares local statistics of curvature, lightness, chroma and hue",
    .predictors = kPcqmPredictors,
    .parameters = kPcqmParameters,
    .finding_kinds = kPcqmFindingKinds,
    .create = [](const Parameters& parameters) -> std::unique_ptr<Metric> {
      return std::make_unique<Pcqm>(parameters);
    },
};

}  // namespace pcqa
