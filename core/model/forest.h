#pragma once

#include <cstddef>
#include <span>

namespace pcqa {

namespace v1 {
class Forest;
}  // namespace v1

// A set of rows is a 64-bit mask.
inline constexpr std::size_t kMaxBatchRows = 64;

// Adds each tree's output for each row of the row-major matrix `inputs` to that row's element of
// `sums`, in the order of the trees. `sums` has 1 to kMaxBatchRows elements.
void accumulate_forest(const v1::Forest& forest, std::span<const double> inputs,
                       std::span<double> sums);

}  // namespace pcqa
