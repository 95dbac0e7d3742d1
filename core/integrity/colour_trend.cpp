#include "core/integrity/colour_trend.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/integrity/weighted_median.h"

namespace pcqa::integrity {
namespace {

constexpr std::size_t kMaxTrendRegions = 256;
// On an otherwise flat cloud, one damaged region determines the fit. With this limit a region that
// lost its colour still stands out.
constexpr double kMaxGainError = 0.5;
// In levels. Keeps the ratios finite on a flat colour.
constexpr double kMinDenominator = 0.5;

// The median of `measure(region)`, which returns a WeightedValue.
template <typename Measure>
double compute_region_median(std::span<const Region* const> regions, const Measure& measure) {
  std::vector<WeightedValue> values;
  values.reserve(regions.size());
  for (const Region* region : regions) values.push_back(measure(*region));
  return compute_weighted_median(std::move(values));
}

// With these weights, the median ratio is the slope of the least absolute deviations.
WeightedValue make_weighted_ratio(double numerator, double denominator) {
  if (std::abs(denominator) < kMinDenominator) return {0, 0};
  return {numerator / denominator, std::abs(denominator)};
}

}  // namespace

ColourTrend::ColourTrend(std::span<const Region> regions) {
  std::vector<const Region*> sample;
  for (std::size_t i = 0; i < regions.size(); i += 1 + regions.size() / kMaxTrendRegions) {
    if (regions[i].colour_error.count > 0) sample.push_back(&regions[i]);
  }
  if (sample.empty()) return;
  for (int channel = 0; channel < 3; ++channel) channels_[channel] = fit_channel(sample, channel);
}

ColourTrend::ChannelTrend ColourTrend::fit_channel(std::span<const Region* const> regions,
                                                   int channel) {
  const double median_level = compute_region_median(regions, [&](const Region& region) {
    return WeightedValue{region.reference_ycbcr[channel].get_mean(), 1};
  });
  const double median_difference = compute_region_median(regions, [&](const Region& region) {
    return WeightedValue{region.ycbcr_difference[channel].get_mean(), 1};
  });
  const double slope = compute_region_median(regions, [&](const Region& region) {
    return make_weighted_ratio(region.ycbcr_difference[channel].get_mean() - median_difference,
                               region.reference_ycbcr[channel].get_mean() - median_level);
  });
  const double detail_ratio = compute_region_median(regions, [&](const Region& region) {
    return make_weighted_ratio(std::sqrt(region.ycbcr_difference[channel].get_variance()),
                               std::sqrt(region.reference_ycbcr[channel].get_variance()));
  });
  // A ratio above 1 is noise, which does not grow with the detail.
  return {median_level, std::min(std::abs(slope), kMaxGainError), std::min(detail_ratio, 1.0)};
}

double ColourTrend::predict_error(const Region& region) const {
  double squared_error = 0;
  for (int channel = 0; channel < 3; ++channel) {
    const auto& [median_level, gain_error, detail_loss] = channels_[channel];
    const RunningMoments& levels = region.reference_ycbcr[channel];
    squared_error += std::pow(gain_error * (levels.get_mean() - median_level), 2) +
                     detail_loss * detail_loss * levels.get_variance();
  }
  return std::sqrt(squared_error);
}

}  // namespace pcqa::integrity
