#pragma once

#include <optional>
#include <vector>

#include "core/metrics/psnr/formulas.h"
#include "core/metrics/psnr/nearest_distances.h"

namespace pcqa::psnr {

// What is needed besides the errors to compute the predictors.
struct ReportSettings {
  double peak;
  std::optional<double> reflectance_peak;  // Empty if reflectance was not compared.
  std::optional<DistanceRange> nearest_distances;
  MseSpace mse_space;
  bool has_point_to_plane;
  bool is_per_direction;
};

// The values of kPredictors, with NaN for those that `settings` excludes.
std::vector<double> compute_predictor_values(const Comparison& comparison,
                                             const ReportSettings& settings);

}  // namespace pcqa::psnr
