#include "core/metrics/point_to_distribution/point_to_distribution.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/metrics/parameters.h"
#include "core/metrics/point_to_distribution/distance_sums.h"
#include "core/metrics/point_to_distribution/kernel.h"
#include "core/metrics/traversal_order/traversal_search.h"

namespace pcqa {
namespace {

// None has a perfect value: an exact copy's distances depend on the cloud.
constexpr auto kPointToDistributionPredictors = std::to_array<PredictorInfo>({
    {"geometry",
     "mean Mahalanobis distance from the neighbours' positions",
     Attribute::kGeometry,
     Direction::kLowerIsBetter,
     {},
     "P2D geometry"},
    {"luminance",
     "mean Mahalanobis distance from the neighbours' luminance",
     Attribute::kColour,
     Direction::kLowerIsBetter,
     {},
     "P2D luminance"},
    {"joint",
     "average of the geometry and luminance distances",
     Attribute::kGeometryAndColour,
     Direction::kLowerIsBetter,
     {},
     "P2D joint",
     {},
     true},
    {"log_geometry",
     "10 log10(1 + 1 / geometry)",
     Attribute::kGeometry,
     Direction::kHigherIsBetter,
     {},
     "Log P2D geometry",
     "dB",
     true},
    {"log_luminance",
     "10 log10(1 + 1 / luminance)",
     Attribute::kColour,
     Direction::kHigherIsBetter,
     {},
     "Log P2D luminance",
     "dB"},
    {"log_joint",
     "10 log10(1 + 1 / joint)",
     Attribute::kGeometryAndColour,
     Direction::kHigherIsBetter,
     {},
     "Log P2D joint",
     "dB",
     true},
});

constexpr auto kPointToDistributionParameters = std::to_array<ParameterInfo>({
    {"k", "points in each distribution", "31", false},
});

// 1 for integer coordinates; otherwise the power of two that makes the longest side more than 512
// and at most 1024 units.
double compute_length_unit(const InlierExtent& reference) {
  if (reference.has_integer_coordinates) return 1;
  return std::exp2(std::ceil(std::log2(reference.bounds.get_longest_extent())) - 10);
}

class PointToDistribution final : public Metric {
 public:
  explicit PointToDistribution(const Parameters& parameters)
      : k_(parse_integer_parameter(parameters, "k", 4, TraversalSearch::kMaxK)) {}

  std::size_t get_min_point_count() const override { return k_; }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) const override {
    const std::uint64_t both = reference_points + distorted_points;
    return TraversalTree::estimate_bytes(both) + both * sizeof(Point) +
           estimate_max_tile_count(both) * sizeof(point_to_distribution::DistanceSums);
  }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    using point_to_distribution::ColouredCloud;
    using point_to_distribution::MeanDistances;
    const double unit = compute_length_unit(input.reference.get_inlier_extent(workers));
    const LargeArray<Point> floored_reference = copy_with_floored_colours(input.reference.cloud());
    const LargeArray<Point> floored_distorted = copy_with_floored_colours(input.distorted.cloud());
    const auto get_view = [&](PreparedCloud& cloud, std::span<const Point> floored) {
      return ColouredCloud{cloud.get_index(workers),
                           floored.empty() ? std::span(cloud.cloud().points) : floored};
    };
    const ColouredCloud reference = get_view(input.reference, floored_reference);
    const ColouredCloud distorted = get_view(input.distorted, floored_distorted);

    const auto get_reference_tree = [&] {
      return reference_tree_ = input.reference.get_traversal_tree(TieOrder::kPcError, workers);
    };
    const auto get_distorted_tree = [&] {
      return input.distorted.get_traversal_tree(TieOrder::kPcError, workers);
    };
    const bool is_symmetric = input.distorted.shares_geometry();
    const MeanDistances a = point_to_distribution::measure_direction(
        {distorted, reference, get_reference_tree, k_, unit, is_symmetric}, workers);
    const MeanDistances b =
        is_symmetric ? MeanDistances{a.geometry, a.reverse_luminance, a.luminance}
                     : point_to_distribution::measure_direction(
                           {reference, distorted, get_distorted_tree, k_, unit, false}, workers);

    const double geometry = std::max(a.geometry, b.geometry);
    const double luminance = std::max(a.luminance, b.luminance);
    const double joint = std::max(a.geometry + a.luminance, b.geometry + b.luminance) / 2;
    const auto to_decibels = [](double distance) { return 10 * std::log10(1 + 1 / distance); };
    return {{geometry, luminance, joint, to_decibels(geometry), to_decibels(luminance),
             to_decibels(joint)},
            {{"k", fmt::to_string(k_)}, {"unit", fmt::to_string(unit)}},
            {}};
  }

 private:
  const std::size_t k_;
  std::shared_ptr<const TraversalTree> reference_tree_;  // Held for the next distorted cloud.
};

}  // namespace

constinit const MetricInfo kPointToDistribution{
    .name = "point-to-distribution",
    .label = "Point-to-distribution",
    .summary = "Mahalanobis distance of each point from its neighbours in the other cloud",
    .predictors = kPointToDistributionPredictors,
    .parameters = kPointToDistributionParameters,
    .create = [](const Parameters& parameters) -> std::unique_ptr<Metric> {
      return std::make_unique<PointToDistribution>(parameters);
    },
};

}  // namespace pcqa
