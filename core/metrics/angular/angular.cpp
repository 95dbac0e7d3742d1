#include "core/metrics/angular/angular.h"

#include <fmt/format.h>

#include "core/base/error.h"
#include "core/metrics/angular/kernel.h"
#include "core/metrics/neighbourhood_radius.h"

namespace pcqa {
namespace {

constexpr auto kAngularPredictors = std::to_array<PredictorInfo>({
    {"mean_similarity",
     "mean angular similarity of the normals",
     Attribute::kGeometry,
     Direction::kHigherIsBetter,
     1.0,
     "Angular similarity",
     {},
     true},
    {"mean_squared_similarity", "mean squared angular similarity of the normals",
     Attribute::kGeometry, Direction::kHigherIsBetter, 1.0, "Squared angular similarity"},
});

constexpr auto kAngularParameters = std::to_array<ParameterInfo>({
    kQuadricRadiusRatio,
});

class AngularSimilarity final : public Metric {
 public:
  explicit AngularSimilarity(const Parameters& parameters)
      : ratio_(parse_radius_ratio(parameters)) {}

  std::size_t get_min_point_count() const override { return 3; }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) const override {
    return (reference_points + distorted_points) * sizeof(SurfacePoint) +
           PairCorrespondences::estimate_bytes(reference_points, distorted_points);
  }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    if (input.channels == Channels::kColourOnly)
      throw InputError("angular compares geometry, which --colour-only excludes");
    const double radius =
        compute_support_radius(input.reference.get_inlier_extent(workers), ratio_);
    const auto reference = input.reference.get_quadric_surface(radius, workers);
    const auto distorted = input.distorted.get_quadric_surface(radius, workers);
    return {angular::compare_normals(input.distorted.get_correspondences(input.reference, workers),
                                     reference.data(), distorted.data(), workers),
            {{"radius_ratio", fmt::to_string(ratio_)},
             {"radius", fmt::to_string(static_cast<float>(radius))}},
            check_surface_coverage(reference, distorted, radius)};
  }

 private:
  const double ratio_;
};

constexpr auto kAngularFindingKinds = std::to_array<std::string_view>({"undefined_normals"});

}  // namespace

constinit const MetricInfo kAngular{
    .name = "angular",
    .label = "Angular similarity",
    .summary = "compares the normals of corresponding points (plane-to-plane)",
    .predictors = kAngularPredictors,
    .parameters = kAngularParameters,
    .finding_kinds = kAngularFindingKinds,
    .create = [](const Parameters& parameters) -> std::unique_ptr<Metric> {
      return std::make_unique<AngularSimilarity>(parameters);
    },
};

}  // namespace pcqa
