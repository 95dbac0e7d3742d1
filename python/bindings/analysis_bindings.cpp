#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <stdexcept>

#include "client/analysis/bd_rate.h"
#include "client/analysis/temporal_pooling.h"
#include "core/base/error.h"
#include "python/bindings/bindings.h"

namespace pcqa::python {
namespace {

// Pairs of rate and quality, in order of rate.
using CurvePoints = std::vector<std::pair<double, double>>;

Direction to_direction(bool is_lower_better) {
  return is_lower_better ? Direction::kLowerIsBetter : Direction::kHigherIsBetter;
}

std::vector<analysis::RatePoint> to_curve(const CurvePoints& points) {
  std::vector<analysis::RatePoint> curve;
  for (const auto& [rate, quality] : points) curve.push_back({rate, quality});
  return curve;
}

template <auto Compute>
std::optional<double> compute_delta(const CurvePoints& anchor, const CurvePoints& tested,
                                    bool is_lower_better) try {
  const auto delta = Compute(to_curve(anchor), to_curve(tested), to_direction(is_lower_better));
  return delta.transform([](const analysis::BdDelta& found) { return found.value; });
} catch (const std::invalid_argument& error) {
  throw InputError(error.what());
}

// The fields of pcqa.PooledValues.
nb::tuple pool_values(std::vector<double> values, bool is_lower_better) {
  if (values.empty()) throw InputError("values must not be empty");
  const analysis::FrameStatistics pooled =
      analysis::pool_frames(std::move(values), to_direction(is_lower_better));
  return nb::make_tuple(pooled.mean, pooled.harmonic_mean, pooled.minimum, pooled.maximum,
                        pooled.percentile_5, pooled.percentile_95, pooled.worst_index,
                        pooled.lossless_count);
}

}  // namespace

void bind_analysis(nb::module_& module) {
  module.def("compute_bd_rate", compute_delta<analysis::compute_bd_rate>);
  module.def("compute_bd_quality", compute_delta<analysis::compute_bd_quality>);
  module.def("pool_frames", pool_values);
}

}  // namespace pcqa::python
