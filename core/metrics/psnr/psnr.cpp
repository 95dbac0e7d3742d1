#include "core/metrics/psnr/psnr.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>
#include <utility>

#include "core/base/error.h"
#include "core/metrics/parameters.h"
#include "core/metrics/psnr/comparison.h"
#include "core/metrics/psnr/peak.h"
#include "core/metrics/psnr/predictor_values.h"
#include "core/metrics/psnr/predictors.h"

namespace pcqa {
namespace {

constexpr auto kPsnrParameters = std::to_array<ParameterInfo>({
    {"peak",
     "peak of the geometry PSNRs, or nearest for pc_error's default; by default, the reference's "
     "grid or longest side",
     "", false},
    {"reflectance_peak", "peak of the reflectance PSNRs; by default, from the reference's type", "",
     false},
    {"duplicates", "average, first or keep", "average", false},
    {"colour_match",
     "the colour that represents a point's ties: mean, nearest, weighted, min or max", "mean",
     false},
    {"mse_space", "channels of the colour MSEs and PSNRs: ycbcr, rgb or ycgco", "ycbcr", false},
    {"average_normals", "false uses one nearest point for D2, not all ties", "true", false},
    {"estimate_normals",
     "false uses the reference's normals as they are, and omits D2 if it has none", "true", false},
    {"ties", "exact, or pc_error to accept squared distances less than 1e-8 apart", "exact", false},
    {"per_direction", "true adds every error for each direction", "false", false},
});

// Each list of names is in the order of its enumeration.
psnr::Options parse_psnr_options(const Parameters& parameters) {
  const auto parse_choice = [&](const std::string& name,
                                std::initializer_list<std::string_view> choices) {
    return parse_choice_parameter(parameters, name, choices);
  };
  return {
      .duplicates =
          static_cast<psnr::Duplicates>(parse_choice("duplicates", {"average", "first", "keep"})),
      .colour_match = static_cast<psnr::ColourMatch>(
          parse_choice("colour_match", {"mean", "nearest", "weighted", "min", "max"})),
      .mse_space =
          static_cast<psnr::MseSpace>(parse_choice("mse_space", {"ycbcr", "rgb", "ycgco"})),
      .averages_normals = parse_boolean_parameter(parameters, "average_normals"),
      .estimates_normals = parse_boolean_parameter(parameters, "estimate_normals"),
      .uses_pc_error_ties = parse_choice("ties", {"exact", "pc_error"}) == 1,
  };
}

std::optional<double> parse_optional_peak(const Parameters& parameters, const std::string& name) {
  if (parameters.at(name).empty()) return std::nullopt;
  return parse_real_parameter(parameters, name, 1e-50, 1e50);
}

class Psnr final : public Metric {
 public:
  Psnr(const Parameters& parameters, PsnrEvaluator evaluator)
      : evaluator_(std::move(evaluator)),
        options_(parse_psnr_options(parameters)),
        is_per_direction_(parse_boolean_parameter(parameters, "per_direction")),
        uses_nearest_peak_(parameters.at("peak") == "nearest"),
        peak_(uses_nearest_peak_ ? std::nullopt : parse_optional_peak(parameters, "peak")),
        reflectance_peak_(parse_optional_peak(parameters, "reflectance_peak")) {
    for (const ParameterInfo& parameter : kPsnrParameters) {
      const std::string name(parameter.name);
      if (!parameter.default_value.empty() && parameters.at(name) != parameter.default_value) {
        changed_options_[name] = parameters.at(name);
      }
    }
  }

  std::size_t get_min_point_count() const override { return uses_nearest_peak_ ? 2 : 1; }

  bool needs_file_order() const override {
    return options_.duplicates != psnr::Duplicates::kAverage;
  }

  std::uint64_t estimate_memory_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) const override {
    return psnr::estimate_comparison_bytes(reference_points, distorted_points, options_);
  }

  Measurement measure(const MetricInput& input, const Workers& workers) override {
    const double peak = resolve_peak(input.reference, workers);
    const psnr::Comparison comparison = evaluator_(input, options_, workers);
    const bool has_normals = has_point_to_plane(input, options_);
    const bool is_d2_defined =
        std::isfinite(comparison.over_reference.sums.d2 + comparison.over_distorted.sums.d2);
    const psnr::ReportSettings settings{peak,
                                        resolve_reflectance_peak(input),
                                        nearest_distances_,
                                        options_.mse_space,
                                        has_normals && is_d2_defined,
                                        is_per_direction_};

    Measurement measurement{compute_predictor_values(comparison, settings), changed_options_, {}};
    measurement.parameters["peak"] = fmt::to_string(peak);
    measurement.parameters["peak_source"] = peak_                ? "given"
                                            : uses_nearest_peak_ ? "nearest"
                                                                 : "inferred";
    if (settings.reflectance_peak)
      measurement.parameters["reflectance_peak"] = fmt::to_string(*settings.reflectance_peak);
    if (has_normals) {
      report_normals_source(input.reference.cloud(), comparison.estimated_normal_count,
                            measurement);
    } else if (input.channels != Channels::kColourOnly) {
      measurement.parameters["normals"] = "none";
    }
    if (!is_d2_defined) {
      measurement.findings.push_back(
          {"missing_normals",
           "the reference has normals that are not finite, and estimate_normals is false, so "
           "there is no D2"});
    }
    report_missing_reflectance(input, measurement);
    return measurement;
  }

 private:
  double resolve_peak(PreparedCloud& reference, const Workers& workers) {
    if (peak_) return *peak_;
    const MergedCloud& cloud = reference.cloud();
    if (!uses_nearest_peak_) {
      const InlierExtent& extent = reference.get_inlier_extent(workers);
      return compute_default_peak(extent.bounds, cloud.origin, extent.has_integer_coordinates);
    }
    if (!nearest_distances_) {
      const bool is_unmerged = options_.duplicates == psnr::Duplicates::kKeep;
      nearest_distances_ = psnr::compute_nearest_distance_range(
          reference.get_index(workers),
          is_unmerged ? get_unmerged_points(cloud) : get_merged_points(cloud), workers);
    }
    if (nearest_distances_->max == 0) {
      throw InputError(
          "peak = nearest gives 0, because every reference point has a duplicate; set peak to a "
          "number");
    }
    return nearest_distances_->max;
  }

  std::optional<double> resolve_reflectance_peak(const MetricInput& input) const {
    if (!psnr::has_reflectance(input)) return std::nullopt;
    return reflectance_peak_.value_or(input.reference.cloud().reflectance_peak);
  }

  static void report_normals_source(const MergedCloud& reference, std::uint64_t estimated_count,
                                    Measurement& measurement) {
    measurement.parameters["normals"] =
        estimated_count < reference.points.size() ? "file" : "estimated";
    if (estimated_count == 0 || reference.normals.empty()) return;
    measurement.findings.push_back(
        {"missing_normals",
         fmt::format("{} of the reference's {} normals are zero or not finite, and were estimated",
                     estimated_count, reference.points.size())});
  }

  static void report_missing_reflectance(const MetricInput& input, Measurement& measurement) {
    if (input.reference.cloud().reflectance.empty() || psnr::has_reflectance(input)) return;
    measurement.findings.push_back({"wrong_reflectance",
                                    "the reference has a reflectance attribute, but the distorted "
                                    "cloud has none, so there is no reflectance PSNR"});
  }

  const PsnrEvaluator evaluator_;
  const psnr::Options options_;
  const bool is_per_direction_;
  const bool uses_nearest_peak_;
  const std::optional<double> peak_;
  const std::optional<double> reflectance_peak_;
  Parameters changed_options_;  // Results state only the options that differ from their defaults.
  std::optional<psnr::DistanceRange> nearest_distances_;
};

constexpr auto kPsnrFindingKinds =
    std::to_array<std::string_view>({"missing_normals", "wrong_reflectance"});

}  // namespace

std::unique_ptr<Metric> create_psnr(const Parameters& parameters, PsnrEvaluator evaluator) {
  return std::make_unique<Psnr>(parameters, std::move(evaluator));
}

constinit const MetricInfo kPsnr{
    .name = "psnr",
    .label = "PSNR",
    .summary = "MPEG's point-to-point (D1), point-to-plane (D2), colour and reflectance PSNR",
    .predictors = psnr::kPredictors,
    .parameters = kPsnrParameters,
    .uses_normals = true,
    .finding_kinds = kPsnrFindingKinds,
    .create =
        [](const Parameters& parameters) { return create_psnr(parameters, psnr::compare_clouds); },
};

}  // namespace pcqa
