#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/search/distance.h"

namespace pcqa {

// Selects the k lowest of a stream of keys, in amortized constant time per key.
class KeySelector {
 public:
  void reset(std::size_t k) {
    k_ = k;
    keys_.clear();
    bound_ = make_neighbour_key(Aabbf::kInfinity, UINT32_MAX);
  }

  // No key at or above this is among the k lowest. It changes only in tighten_bound().
  NeighbourKey bound() const { return bound_; }

  void add_key(NeighbourKey key) {
    if (key < bound_) keys_.push_back(key);
  }

  // Lowers the bound if enough keys were added to pay for a selection.
  void tighten_bound() {
    if (keys_.size() >= k_ * 3 / 2) truncate_to_k();
  }

  // At least k keys must have been added.
  std::span<const NeighbourKey> sort_keys() {
    truncate_to_k();
    std::ranges::sort(keys_);
    return keys_;
  }

 private:
  void truncate_to_k() {
    std::nth_element(keys_.begin(), keys_.begin() + k_ - 1, keys_.end());
    keys_.resize(k_);
    bound_ = keys_.back();
  }

  std::size_t k_ = 0;
  NeighbourKey bound_ = 0;
  std::vector<NeighbourKey> keys_;
};

}  // namespace pcqa
