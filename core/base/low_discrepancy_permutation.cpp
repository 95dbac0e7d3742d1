#include "core/base/low_discrepancy_permutation.h"

#include <algorithm>
#include <numbers>
#include <utility>

namespace pcqa {
namespace {

// The largest term in the continued fraction of stride / count, or `count` if they share a factor.
// The smaller it is, the more even the gaps between a stride's first multiples. It stops at a term
// of `limit` or more.
std::size_t compute_discrepancy_bound(std::size_t stride, std::size_t count, std::size_t limit) {
  std::size_t largest = 0;
  std::size_t dividend = count;
  for (; stride != 0; dividend = std::exchange(stride, dividend % stride)) {
    largest = std::max(largest, dividend / stride);
    if (largest >= limit) return largest;
  }
  return dividend == 1 ? largest : count;
}

}  // namespace

LowDiscrepancyPermutation::LowDiscrepancyPermutation(std::size_t count)
    : count_(count), stride_(1) {
  constexpr std::size_t kCandidateCount = 256;
  const auto golden = static_cast<std::size_t>(static_cast<double>(count) / std::numbers::phi);
  std::size_t best = count;
  for (std::size_t stride = golden; stride < std::min(count, golden + kCandidateCount); ++stride) {
    if (const std::size_t bound = compute_discrepancy_bound(stride, count, best); bound < best) {
      best = bound;
      stride_ = stride;
    }
  }
}

}  // namespace pcqa
