#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/search/nearest/correspondences.h"

namespace pcqa {

// The nearest points in a target cloud for each point of a source cloud. Each tile is searched on
// first use. Threads may request different tiles concurrently.
class CorrespondenceCache {
 public:
  // Both indexes must outlive this object. See Correspondences for `tie_tolerance`.
  CorrespondenceCache(const CloudIndex& source, const CloudIndex& target, double tie_tolerance)
      : source_(source),
        target_(target),
        tie_tolerance_(tie_tolerance),
        tiles_(source.tile_count()) {}

  // An upper bound in bytes on what a cache retains.
  static std::uint64_t estimate_bytes(std::uint64_t source_points);

  const CloudIndex& source() const { return source_; }
  double tie_tolerance() const { return tie_tolerance_; }

  std::shared_ptr<const Correspondences> get_tile(std::size_t tile, const Workers& workers);

 private:
  const CloudIndex& source_;
  const CloudIndex& target_;
  double tie_tolerance_;
  std::vector<std::shared_ptr<const Correspondences>> tiles_;
};

}  // namespace pcqa
