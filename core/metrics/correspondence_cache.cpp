#include "core/metrics/correspondence_cache.h"

namespace pcqa {
namespace {

// Tiles that average more ties per point are rare. They are searched again instead of cached, which
// bounds the cache's size.
constexpr std::size_t kMaxCachedMeanTies = 5;

}  // namespace

std::uint64_t CorrespondenceCache::estimate_bytes(std::uint64_t source_points) {
  constexpr std::uint64_t kTileOverheadBytes = sizeof(Correspondences) + 128;
  return Correspondences::bytes(source_points, kMaxCachedMeanTies) +
         estimate_max_tile_count(source_points) * kTileOverheadBytes;
}

std::shared_ptr<const Correspondences> CorrespondenceCache::get_tile(std::size_t tile,
                                                                     const Workers& workers) {
  if (tiles_[tile]) return tiles_[tile];
  auto found =
      std::make_shared<const Correspondences>(source_, tile, target_, workers, tie_tolerance_);
  if (found->bytes() <= Correspondences::bytes(found->size(), kMaxCachedMeanTies)) {
    tiles_[tile] = found;
  }
  return found;
}

}  // namespace pcqa
