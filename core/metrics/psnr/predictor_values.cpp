#include "core/metrics/psnr/predictor_values.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>

#include "core/metrics/psnr/predictors.h"

namespace pcqa::psnr {
namespace {

// Infinite for no error. A difference of logarithms cannot overflow, as their ratio could.
double compute_psnr(double squared_peak, double squared_error) {
  return 10 * (std::log10(squared_peak) - std::log10(squared_error));
}

class PredictorTable {
 public:
  PredictorTable(const Comparison& comparison, bool is_per_direction)
      : comparison_(comparison), is_per_direction_(is_per_direction) {}

  double& operator[](const std::string& name) { return values_[name]; }

  // Adds `prefix`_mse and `prefix`_psnr. The MSE is reported divided by `unit_squared`.
  template <typename GetSum>
  void add_mean(const std::string& prefix, double squared_peak, const GetSum& get_sum,
                double unit_squared = 1) {
    const auto& [a, b, _] = comparison_;
    const double forward = std::invoke(get_sum, a.sums) / a.point_count;
    const double reverse = std::invoke(get_sum, b.sums) / b.point_count;
    values_[prefix + "_psnr"] = compute_psnr(squared_peak, std::max(forward, reverse));
    values_[prefix + "_mse"] = std::max(forward, reverse) / unit_squared;
    if (!is_per_direction_ && prefix != "d1") return;
    values_[prefix + "_mse_ab"] = forward / unit_squared;
    values_[prefix + "_mse_ba"] = reverse / unit_squared;
  }

  // Adds `prefix`_hausdorff_psnr.
  template <typename GetMax>
  void add_hausdorff(const std::string& prefix, double squared_peak, const GetMax& get_max) {
    const double forward = std::invoke(get_max, comparison_.over_reference.sums);
    const double reverse = std::invoke(get_max, comparison_.over_distorted.sums);
    values_[prefix + "_hausdorff_psnr"] = compute_psnr(squared_peak, std::max(forward, reverse));
    if (!is_per_direction_) return;
    values_[prefix + "_hausdorff"] = std::max(forward, reverse);
    values_[prefix + "_hausdorff_ab"] = forward;
    values_[prefix + "_hausdorff_ba"] = reverse;
  }

  std::vector<double> list_values() const {
    std::vector<double> values;
    for (const PredictorInfo& predictor : kPredictors) {
      const auto found = values_.find(predictor.name);
      values.push_back(found == values_.end() ? NAN : found->second);
    }
    return values;
  }

 private:
  const Comparison& comparison_;
  const bool is_per_direction_;
  std::map<std::string, double, std::less<>> values_;
};

void add_geometry_values(const Comparison& comparison, const ReportSettings& settings,
                         PredictorTable& table) {
  const double squared_peak = 3 * settings.peak * settings.peak;
  table.add_mean("d1", squared_peak, &ErrorSums::d1);
  table.add_hausdorff("d1", squared_peak, &ErrorSums::max_d1);
  if (settings.has_point_to_plane) {
    table.add_mean("d2", squared_peak, &ErrorSums::d2);
    table.add_hausdorff("d2", squared_peak, &ErrorSums::max_d2);
  }
  const auto& [a, b, _] = comparison;
  table["chamfer_distance"] =
      (a.sums.distance / a.point_count + b.sums.distance / b.point_count) / 2;
  table["rms_distance"] = std::sqrt(table["d1_mse"]);
  table["p95_distance"] = std::max(a.p95_distance, b.p95_distance);
  table["max_distance"] = std::sqrt(std::max(a.sums.max_d1, b.sums.max_d1));
  if (const auto& range = settings.nearest_distances) {
    table["min_nearest_distance"] = range->min;
    table["max_nearest_distance"] = range->max;
  }
}

void add_colour_values(MseSpace space, PredictorTable& table) {
  constexpr std::array kChannelNames{"y", "cb", "cr"};
  constexpr std::array kRgbNames{"red", "green", "blue"};
  constexpr double kSquaredPeak = 255 * 255;
  for (std::size_t i = 0; i < 3; ++i) {
    table.add_mean(
        kChannelNames[i], space == MseSpace::kYcgco && i > 0 ? 511 * 511 : kSquaredPeak,
        [&](const ErrorSums& sums) { return sums.colour[i]; },
        space == MseSpace::kYcbcr ? kSquaredPeak : 1);
    table.add_hausdorff(kRgbNames[i], kSquaredPeak,
                        [&](const ErrorSums& sums) { return sums.max_rgb[i]; });
  }
  if (space == MseSpace::kRgb) return;
  table["yuv_psnr"] = (6 * table["y_psnr"] + table["cb_psnr"] + table["cr_psnr"]) / 8;
}

}  // namespace

std::vector<double> compute_predictor_values(const Comparison& comparison,
                                             const ReportSettings& settings) {
  PredictorTable table(comparison, settings.is_per_direction);
  add_geometry_values(comparison, settings, table);
  add_colour_values(settings.mse_space, table);
  if (const auto peak = settings.reflectance_peak) {
    table.add_mean("reflectance", *peak * *peak, &ErrorSums::reflectance);
    table.add_hausdorff("reflectance", *peak * *peak, &ErrorSums::max_reflectance);
  }
  return table.list_values();
}

}  // namespace pcqa::psnr
