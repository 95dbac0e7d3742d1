#include "client/report/html/axis_scale.h"

#include <algorithm>
#include <cmath>

namespace pcqa::report {
namespace {

constexpr int kMaxStepCount = 6;

// The smallest of 1, 2, 5, 10, 20 ... (or a tenth, a hundredth of these) that needs few enough
// steps.
double choose_tick_step(Range range) {
  const double min_step = (range.high - range.low) / kMaxStepCount;
  const double decade = std::pow(10, std::floor(std::log10(min_step)));
  for (const double factor : {1, 2, 5}) {
    if (factor * decade >= min_step) return factor * decade;
  }
  return 10 * decade;
}

}  // namespace

void AxisScale::add_ticks_every(double step) {
  const double first = std::ceil(range_.low / step - 1e-9);
  for (int i = 0; i <= kMaxStepCount + 2 && first + i <= range_.high / step + 1e-9; ++i) {
    // Adding zero turns -0 into 0.
    ticks_.push_back((first + i) * step + 0.0);
  }
}

AxisScale AxisScale::make_quality_scale(Range range) {
  // Insignificant differences must not fill the chart. Small values, such as PCQM's, need less
  // span.
  const double magnitude = std::max(std::abs(range.low), std::abs(range.high));
  const double min_span = magnitude >= 1 || magnitude == 0 ? 0.2 : magnitude / 100;
  range.low = std::min(range.low, range.high - min_span);
  const double step = choose_tick_step(range);
  AxisScale scale({std::floor(range.low / step) * step, std::ceil(range.high / step) * step},
                  false);
  scale.add_ticks_every(step);
  return scale;
}

AxisScale AxisScale::make_frame_scale(Range range) {
  range.high = std::max(range.high, range.low + 1);
  AxisScale scale(range, false);
  scale.add_ticks_every(std::max(1.0, choose_tick_step(range)));
  return scale;
}

AxisScale AxisScale::make_rate_scale(Range range) {
  const double margin = std::max(1.05, std::pow(range.high / range.low, 0.05));
  AxisScale scale({range.low / margin, range.high * margin}, true);
  const double decades = std::log10(scale.range_.high / scale.range_.low);
  if (decades < 1) {
    scale.add_ticks_every(choose_tick_step(scale.range_));
    return scale;
  }
  const auto factors = decades < 2.5 ? std::vector{1, 2, 5} : std::vector{1};
  const int stride = static_cast<int>(std::ceil(decades / kMaxStepCount));
  for (int power = std::floor(std::log10(scale.range_.low)); power <= std::log10(scale.range_.high);
       power += stride) {
    for (const int factor : factors) {
      const double tick = factor * std::pow(10, power);
      if (tick >= scale.range_.low && tick <= scale.range_.high) scale.ticks_.push_back(tick);
    }
  }
  return scale;
}

double AxisScale::normalize(double value) const {
  return is_logarithmic_ ? std::log(value / range_.low) / std::log(range_.high / range_.low)
                         : (value - range_.low) / (range_.high - range_.low);
}

}  // namespace pcqa::report
