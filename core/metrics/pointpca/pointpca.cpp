#include "core/metrics/pointpca/pointpca.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "core/cloud/robust_extent.h"
#include "core/metrics/neighbourhood_radius.h"
#include "core/metrics/parameters.h"
#include "core/metrics/pointpca/sweep.h"

namespace pcqa {
namespace {

// The factor on lengths. For a point spacing below 1e-6, the authors' epsilon would dominate the
// variances, and their squares would underflow in float.
double compute_length_scale(const MergedCloud& reference) {
  const double spacing =
      compute_robust_extent(reference.points).estimate_spacing(reference.points.size());
  return spacing < 1e-6 ? std::exp2(-std::ilogb(spacing)) : 1;
}

class PointPca final : public Metric {
 public:
  explicit PointPca(const Parameters& parameters)
      : ratio_(parse_radius_ratio(parameters)),
        k_(parse_integer_parameter(parameters, "k", 3, kMaxNeighbours)),
        colour_space_(get_colour_space(parameters.at("colour_space"))) {}

  std::size_t get_min_point_count() const override { return k_; }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) const override {
    return pointpca::estimate_sweep_bytes(reference_points, k_, colour_space_) +
           pointpca::estimate_sweep_bytes(distorted_points, k_, colour_space_) +
           PairCorrespondences::estimate_bytes(reference_points, distorted_points);
  }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    const double radius =
        compute_support_radius(input.reference.get_inlier_extent(workers), ratio_);
    // Between equal geometries, every geometry predictor is 0.
    const bool skips_geometry = input.distorted.shares_geometry();
    std::vector<double> values(pointpca::kPredictors.size());
    if (!skips_geometry || input.channels != Channels::kGeometryOnly) {
      const Channels channels = skips_geometry ? Channels::kColourOnly : input.channels;
      values = pointpca::sweep_clouds(
          input.reference, input.distorted,
          {radius, k_, &colour_space_, {channels}, compute_length_scale(input.reference.cloud())},
          input.expects_more_clouds ? &reference_table_ : nullptr, workers);
    }
    return {std::move(values),
            {{"radius_ratio", fmt::to_string(ratio_)},
             {"radius", fmt::to_string(static_cast<float>(radius))},
             {"k", fmt::to_string(k_)},
             {"colour_space", std::string(colour_space_.name)}},
            {}};
  }

 private:
  const double ratio_;
  const std::size_t k_;
  const ColourSpace& colour_space_;
  std::optional<pointpca::DescriptorTable> reference_table_;
};

constexpr auto kPointPcaParameters = std::to_array<ParameterInfo>({
    {"radius_ratio", "radius of each support region, over the reference's longest side", "0.008"},
    {"k", "points that each local mean and deviation is taken over", "9"},
    {"colour_space", "rgb, ycbcr, cielab or gaussian", "rgb"},
});

}  // namespace

constinit const MetricInfo kPointPca{
    .name = "pointpca",
    .label = "PointPCA",
    .summary = "compares local statistics of shape and colour descriptors, in both directions",
    .predictors = pointpca::kPredictors,
    .parameters = kPointPcaParameters,
    .perceptual = true,
    .create = [](const Parameters& parameters) -> std::unique_ptr<Metric> {
      return std::make_unique<PointPca>(parameters);
    },
};

}  // namespace pcqa
