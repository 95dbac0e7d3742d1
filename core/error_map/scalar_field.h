#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/cloud/channels.h"
#include "core/cloud/cloud.h"
#include "core/metrics/metric_descriptor.h"

namespace pcqa::error_map {

// The value that a map shows, on a scale that is the same for every distorted cloud.
struct ScalarField {
  std::string name;
  std::string meaning;
  double best = 0;  // The values at the two ends of the colour scale.
  double worst = 1;
  float stray_value = 1;  // Stray points have no samples.
  // Takes one point's samples from the source metric. Returns NaN where the value is undefined.
  std::function<float(std::span<const float>)> compute_value;

  Colour get_colour(float value) const;
};

// The metric whose per-point samples error maps show: the first whose descriptor has damage
// weights.
const MetricInfo& get_source_metric();

// Throws InputError unless `predictor` is empty, or the source metric measures it for `channels`.
void check_predictor(const std::string& predictor, Channels channels);

// The named predictor, or the damage if `predictor` is empty. The colour scale of a length is
// proportional to `reference_size`.
ScalarField select_scalar_field(const std::string& predictor, Channels channels,
                                double reference_size);

}  // namespace pcqa::error_map
