#pragma once

#include <functional>
#include <span>
#include <vector>

namespace pcqa {

// Returns a value for each row of the row-major matrix `rows`.
using RowFunction = std::function<std::vector<double>(std::span<const double> rows)>;

// Attributes function(to) - function(from) to the elements. Each gets its mean marginal
// contribution over `permutation_pairs` fixed permutations and their reverses. An element that is
// equal in `from` and `to` gets exactly 0.
std::vector<double> estimate_shapley_values(const RowFunction& function,
                                            std::span<const double> from,
                                            std::span<const double> to, int permutation_pairs);

}  // namespace pcqa
