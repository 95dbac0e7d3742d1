#include "core/metrics/pointssim/pointssim.h"

#include <fmt/format.h>

#include <optional>

#include "core/metrics/neighbourhood_radius.h"
#include "core/metrics/parameters.h"
#include "core/metrics/pointssim/kernel.h"

namespace pcqa {
namespace {

constexpr auto kPointSsimPredictors = std::to_array<PredictorInfo>({
    {"geometry",
     "similarity of the local variance of distances",
     Attribute::kGeometry,
     Direction::kHigherIsBetter,
     1.0,
     "PointSSIM geometry",
     {},
     true},
    {"normal", "similarity of the local variance of normals", Attribute::kGeometry,
     Direction::kHigherIsBetter, 1.0, "PointSSIM normal"},
    {"curvature", "similarity of the local variance of curvatures", Attribute::kGeometry,
     Direction::kHigherIsBetter, 1.0, "PointSSIM curvature"},
    {"luminance",
     "similarity of the local variance of luminance",
     Attribute::kColour,
     Direction::kHigherIsBetter,
     1.0,
     "PointSSIM luminance",
     {},
     true},
});

constexpr auto kPointSsimParameters = std::to_array<ParameterInfo>({
    {"k", "points that each local variance is taken over", "12", false},
    kQuadricRadiusRatio,
});

class PointSsim final : public Metric {
 public:
  explicit PointSsim(const Parameters& parameters)
      : k_(parse_integer_parameter(parameters, "k", 3, kMaxNeighbours)),
        ratio_(parse_radius_ratio(parameters)) {}

  std::size_t get_min_point_count() const override { return k_; }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) const override {
    return (reference_points + distorted_points) *
               (sizeof(SurfacePoint) + sizeof(pointssim::Features)) +
           PairCorrespondences::estimate_bytes(reference_points, distorted_points);
  }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    const double radius =
        compute_support_radius(input.reference.get_inlier_extent(workers), ratio_);
    const bool has_geometry = input.channels != Channels::kColourOnly;
    const auto get_surface = [&](PreparedCloud& cloud) {
      return has_geometry ? cloud.get_quadric_surface(radius, workers)
                          : std::span<const SurfacePoint>();
    };
    const auto compute_features = [&](PreparedCloud& cloud) {
      return pointssim::compute_features(cloud.get_index(workers), get_surface(cloud), k_, workers);
    };
    if (reference_channels_ != input.channels) {
      reference_features_ = compute_features(input.reference);
      reference_channels_ = input.channels;
    }
    const LargeArray<pointssim::Features> distorted_features = compute_features(input.distorted);

    Measurement measurement{
        compare_features(input.distorted.get_correspondences(input.reference, workers),
                         reference_features_.data(), distorted_features.data(), workers),
        {{"k", fmt::to_string(k_)},
         {"radius_ratio", fmt::to_string(ratio_)},
         {"radius", fmt::to_string(static_cast<float>(radius))}},
        {}};
    if (has_geometry)
      measurement.findings = check_surface_coverage(get_surface(input.reference),
                                                    get_surface(input.distorted), radius);
    return measurement;
  }

 private:
  const std::size_t k_;
  const double ratio_;
  std::optional<Channels>
      reference_channels_;  // Those that `reference_features_` was computed for.
  LargeArray<pointssim::Features> reference_features_;
};

constexpr auto kPointSsimFindingKinds = std::to_array<std::string_view>({"undefined_normals"});

}  // namespace

constinit const MetricInfo kPointSsim{
    .name = "pointssim",
    .label = "PointSSIM",
    .summary = "compares local variances of distances, normals, curvatures and luminance",
    .predictors = kPointSsimPredictors,
    .parameters = kPointSsimParameters,
    .finding_kinds = kPointSsimFindingKinds,
    .create = [](const Parameters& parameters) -> std::unique_ptr<Metric> {
      return std::make_unique<PointSsim>(parameters);
    },
};

}  // namespace pcqa
