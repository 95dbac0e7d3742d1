#pragma once

#include <cstdint>
#include <span>

#include "core/search/cloud_index.h"

namespace pcqa::pointpca {

// Bounds the k nearest neighbours of points of one cloud, without a search. A footprint is a box
// that contains some points and their neighbours, so it covers the rows that their features read.
class FootprintCalculator {
 public:
  // `cloud` has at least `k` points. `tree_indices` is indexed by rank. Both must outlive this
  // object.
  FootprintCalculator(const CloudIndex& cloud, std::span<const std::uint32_t> tree_indices,
                      std::size_t k, const Workers& workers);

  Aabbf compute_footprint(const Node& node) const;
  Aabbf compute_footprint(std::span<const std::uint32_t> ranks) const;

 private:
  const CloudIndex& cloud_;
  const std::span<const std::uint32_t> tree_indices_;
  // By tree index, an upper bound on the distance to a point's k-th neighbour.
  LargeArray<float> max_distances_;
};

}  // namespace pcqa::pointpca
