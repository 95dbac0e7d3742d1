#include "core/error_map/scalar_field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <vector>

#include "core/base/error.h"
#include "core/error_map/colour_scale.h"
#include "core/metrics/metric_registry.h"

namespace pcqa::error_map {
namespace {

constexpr float kUndefined = std::numeric_limits<float>::quiet_NaN();

// The factor that converts the descriptor's `worst_value` to the unit of the samples.
double get_unit_scale(const PredictorInfo& predictor, double reference_size) {
  return predictor.unit == "length" ? reference_size : 1;
}

double get_best_value(const PredictorInfo& predictor) {
  return predictor.perfect_value.value_or(0);
}

// One component of the damage vector: weight * (samples[index] - perfect_value).
struct DamageTerm {
  std::size_t index;
  double perfect_value;
  double weight;
};

ScalarField make_damage_field(Channels channels, double reference_size) {
  std::vector<DamageTerm> terms;
  const auto predictors = get_source_metric().predictors;
  for (std::size_t index = 0; index < predictors.size(); ++index) {
    const PredictorInfo& predictor = predictors[index];
    if (predictor.damage_weight == 0 || !predictor.is_measured_for(channels)) continue;
    terms.push_back({index, get_best_value(predictor),
                     predictor.damage_weight / get_unit_scale(predictor, reference_size)});
  }
  const auto compute_damage = [terms](std::span<const float> samples) {
    double sum = 0;
    for (const DamageTerm& term : terms) {
      const double component = term.weight * (samples[term.index] - term.perfect_value);
      if (!std::isnan(component)) sum += component * component;
    }
    return static_cast<float>(std::min(std::sqrt(sum), 1.0));
  };
  return {"damage", "local error of position, colour and texture", 0, 1, 1, compute_damage};
}

std::size_t get_predictor_index(const std::string& name, Channels channels) {
  const auto predictors = get_source_metric().predictors;
  const auto predictor = std::ranges::find(predictors, name, &PredictorInfo::name);
  if (predictor == predictors.end()) {
    throw InputError(
        fmt::format("an error map cannot show {:?}; choose from {}", name,
                    fmt::join(predictors | std::views::transform(&PredictorInfo::name), ", ")));
  }
  if (!predictor->is_measured_for(channels)) {
    throw InputError(
        fmt::format("the error map cannot show {}, because {} is not compared", name,
                    predictor->attribute == Attribute::kColour ? "colour" : "geometry"));
  }
  return predictor - predictors.begin();
}

}  // namespace

const MetricInfo& get_source_metric() {
  return **std::ranges::find_if(list_metrics(), [](const MetricInfo* metric) {
    return std::ranges::any_of(metric->predictors, [](const PredictorInfo& predictor) {
      return predictor.damage_weight != 0;
    });
  });
}

void check_predictor(const std::string& predictor, Channels channels) {
  if (!predictor.empty()) get_predictor_index(predictor, channels);
}

ScalarField select_scalar_field(const std::string& predictor, Channels channels,
                                double reference_size) {
  if (predictor.empty()) return make_damage_field(channels, reference_size);
  const std::size_t index = get_predictor_index(predictor, channels);
  const PredictorInfo& info = get_source_metric().predictors[index];
  const double worst =
      info.worst_value.value_or(info.direction == Direction::kHigherIsBetter ? 0 : 1);
  const auto get_sample = [index](std::span<const float> samples) {
    return std::isfinite(samples[index]) ? samples[index] : kUndefined;
  };
  return {predictor,
          std::string(info.meaning),
          get_best_value(info),
          worst * get_unit_scale(info, reference_size),
          kUndefined,
          get_sample};
}

Colour ScalarField::get_colour(float value) const {
  constexpr Colour kUndefinedColour{70, 190, 170, 0};  // Not on the scale.
  return std::isnan(value) ? kUndefinedColour : get_scale_colour((value - best) / (worst - best));
}

}  // namespace pcqa::error_map
