#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/search/nearest/tie_search.h"

namespace pcqa {

// An upper bound, for per-tile memory. Tiles have hundreds of points on average.
constexpr std::uint64_t estimate_max_tile_count(std::uint64_t points) { return points / 256 + 64; }

// The nearest points in another cloud, for each point of one tile. Computing them in advance lets
// the caller prefetch their attributes.
class Correspondences {
 public:
  Correspondences() = default;
  // See TieSearch for `tie_tolerance`.
  Correspondences(const CloudIndex& from, std::size_t tile, const CloudIndex& to,
                  const Workers& workers, double tie_tolerance = 0);

  // The memory for `points` queries with an average of `ties` ties.
  static constexpr std::uint64_t bytes(std::uint64_t points, std::uint64_t ties) {
    return (points + 1) * sizeof(std::uint16_t) + points * ties * sizeof(std::uint32_t);
  }
  std::uint64_t bytes() const { return bytes(size(), 0) + ties_.size() * sizeof(std::uint32_t); }

  std::size_t size() const { return ranks_.size(); }

  // `i` indexes the tile's points in tree order.
  std::uint32_t get_rank(std::size_t i) const { return ranks_[i]; }
  std::span<const std::uint32_t> get_ties(std::size_t i) const {
    return {ties_.data() + starts_[i], ties_.data() + starts_[i + 1]};
  }

 private:
  static_assert(kMaxTilePoints * kMaxTies <= UINT16_MAX);

  std::span<const std::uint32_t> ranks_;
  std::vector<std::uint16_t> starts_;
  std::vector<std::uint32_t> ties_;
};

}  // namespace pcqa
