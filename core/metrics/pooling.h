#pragma once

#include <array>
#include <cstddef>
#include <vector>

namespace pcqa {

// The sums and counts of the finite samples of each predictor, over some of the points.
template <std::size_t Predictors>
struct PartialMeans {
  std::array<double, Predictors> sums{};
  std::array<double, Predictors> counts{};
};

// Adds `parts` in index order, so the means do not depend on thread scheduling. A predictor with
// no finite sample is 0.
template <std::size_t Predictors>
std::vector<double> pool_means(const std::vector<PartialMeans<Predictors>>& parts) {
  std::vector<double> means(Predictors);
  for (std::size_t i = 0; i < Predictors; ++i) {
    double sum = 0;
    double count = 0;
    for (const auto& part : parts) {
      sum += part.sums[i];
      count += part.counts[i];
    }
    if (count > 0) means[i] = sum / count;
  }
  return means;
}

}  // namespace pcqa
