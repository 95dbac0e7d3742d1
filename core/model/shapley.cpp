#include "core/model/shapley.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace pcqa {
namespace {

// Not std::shuffle, whose result differs between standard libraries.
std::vector<std::size_t> make_fixed_permutation(std::size_t size) {
  std::vector<std::size_t> permutation(size);
  std::ranges::iota(permutation, 0);
  std::minstd_rand random;
  for (std::size_t i = size; i > 1; --i) std::swap(permutation[i - 1], permutation[random() % i]);
  return permutation;
}

// The path starts at `to`, since a RowFunction may be most accurate in its first row.
void accumulate_marginal_contributions(const RowFunction& function, std::span<const double> from,
                                       std::span<const double> to,
                                       std::vector<std::size_t> permutation,
                                       std::span<double> totals) {
  std::erase_if(permutation, [&](std::size_t element) { return from[element] == to[element]; });
  std::vector<double> current(to.begin(), to.end());
  std::vector<double> rows = current;
  for (const std::size_t element : permutation) {
    current[element] = from[element];
    rows.append_range(current);
  }
  const std::vector<double> values = function(rows);
  for (std::size_t step = 0; step < permutation.size(); ++step) {
    totals[permutation[step]] += values[step] - values[step + 1];
  }
}

}  // namespace

std::vector<double> estimate_shapley_values(const RowFunction& function,
                                            std::span<const double> from,
                                            std::span<const double> to, int permutation_pairs) {
  std::vector<double> contributions(from.size());
  std::vector<std::size_t> permutation = make_fixed_permutation(from.size());
  for (int pair = 0; pair < permutation_pairs; ++pair) {
    accumulate_marginal_contributions(function, from, to, permutation, contributions);
    accumulate_marginal_contributions(function, from, to,
                                      {permutation.rbegin(), permutation.rend()}, contributions);
    // Early elements get the largest marginal contributions. Rotation stratifies each element's
    // position, which a few independent shuffles would not.
    std::ranges::rotate(permutation,
                        permutation.begin() + std::ssize(permutation) / permutation_pairs);
  }
  for (double& contribution : contributions) contribution /= 2 * permutation_pairs;
  return contributions;
}

}  // namespace pcqa
