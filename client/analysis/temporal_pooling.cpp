#include "client/analysis/temporal_pooling.h"

#include <algorithm>
#include <cmath>

namespace pcqa::analysis {
namespace {

double interpolate_rank(const std::vector<double>& sorted_values, double rank) {
  const double below = sorted_values[static_cast<std::size_t>(std::floor(rank))];
  const double above = sorted_values[static_cast<std::size_t>(std::ceil(rank))];
  return below == above ? below : below + (above - below) * (rank - std::floor(rank));
}

}  // namespace

FrameStatistics pool_frames(std::vector<double> values, Direction direction) {
  FrameStatistics statistics;
  const auto worst = direction == Direction::kLowerIsBetter ? std::ranges::max_element(values)
                                                            : std::ranges::min_element(values);
  statistics.worst_index = worst - values.begin();
  statistics.lossless_count = std::ranges::count(values, INFINITY);
  std::ranges::sort(values);
  double sum = 0;
  double inverse_sum = 0;
  for (const double value : values) {
    if (value != INFINITY) sum += value;
    inverse_sum += 1 / value;
  }
  const auto count = static_cast<double>(values.size());
  const double lossy_count = count - static_cast<double>(statistics.lossless_count);
  statistics.mean = lossy_count > 0 ? sum / lossy_count : INFINITY;
  statistics.minimum = values.front();
  statistics.maximum = values.back();
  statistics.harmonic_mean = statistics.minimum < 0 ? NAN : count / inverse_sum;
  statistics.percentile_5 = interpolate_rank(values, (count - 1) / 20);
  statistics.percentile_95 = interpolate_rank(values, (count - 1) * 19 / 20);
  return statistics;
}

}  // namespace pcqa::analysis
