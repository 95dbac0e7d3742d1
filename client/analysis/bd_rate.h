#pragma once

#include <optional>
#include <span>

#include "core/metrics/metric_descriptor.h"

// Bjøntegaard deltas between rate-quality curves, with piecewise cubic Hermite interpolation
// (PCHIP).
namespace pcqa::analysis {

struct RatePoint {
  double rate = 0;
  double quality = 0;

  bool operator==(const RatePoint&) const = default;
};

struct BdDelta {
  double value = 0;
  // The range that both curves cover, as a fraction of the range that either covers.
  double overlap = 0;
};

// Whether the rate strictly increases and the quality strictly improves from each point to the
// next.
bool is_monotonic(std::span<const RatePoint> curve, Direction direction);

// The mean change in rate from `anchor` to `tested` at equal quality, in percent. Negative is a
// saving. Empty if the curves share no range of quality. Throws std::invalid_argument unless each
// curve is monotonic and has two or more finite points with positive rates.
std::optional<BdDelta> compute_bd_rate(std::span<const RatePoint> anchor,
                                       std::span<const RatePoint> tested,
                                       Direction direction = Direction::kHigherIsBetter);

// The mean change in quality from `anchor` to `tested` at equal rate, over the logarithm of the
// rate. Empty if the curves share no range of rate. Throws as compute_bd_rate does.
std::optional<BdDelta> compute_bd_quality(std::span<const RatePoint> anchor,
                                          std::span<const RatePoint> tested,
                                          Direction direction = Direction::kHigherIsBetter);

// The rate at which `curve` has `quality`. Empty outside the curve's range of quality. Throws as
// compute_bd_rate does.
std::optional<double> interpolate_rate(std::span<const RatePoint> curve, double quality,
                                       Direction direction = Direction::kHigherIsBetter);

}  // namespace pcqa::analysis
