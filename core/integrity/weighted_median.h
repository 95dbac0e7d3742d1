#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

namespace pcqa::integrity {

struct WeightedValue {
  double value;
  double weight;
};

// The smallest value with at least half of the total weight at or below it, by quickselect.
// `values` must not be empty.
inline double compute_weighted_median(std::vector<WeightedValue> values) {
  const auto sum_weights = [](std::span<const WeightedValue> range) {
    double sum = 0;
    for (const WeightedValue& each : range) sum += each.weight;
    return sum;
  };
  std::span<WeightedValue> remaining = values;
  double target_weight = sum_weights(remaining) / 2;
  while (remaining.size() > 1) {
    const std::size_t half = remaining.size() / 2;
    std::ranges::nth_element(remaining, remaining.begin() + static_cast<std::ptrdiff_t>(half), {},
                             &WeightedValue::value);
    const double lower_weight = sum_weights(remaining.first(half));
    remaining = lower_weight >= target_weight ? remaining.first(half) : remaining.subspan(half);
    if (lower_weight < target_weight) target_weight -= lower_weight;
  }
  return remaining.front().value;
}

}  // namespace pcqa::integrity
