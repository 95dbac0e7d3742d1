#pragma once

#include <cstddef>

namespace pcqa {

// A permutation of the indices below `count` in which every prefix is evenly distributed.
class LowDiscrepancyPermutation {
 public:
  explicit LowDiscrepancyPermutation(std::size_t count);

  std::size_t next() {
    index_ += stride_;
    if (index_ >= count_) index_ -= count_;
    return index_;
  }

  // The same as `count` calls to next().
  void skip_indices(std::size_t count) { index_ = (index_ + count * stride_) % count_; }

 private:
  std::size_t count_;
  std::size_t stride_;
  std::size_t index_ = 0;
};

}  // namespace pcqa
