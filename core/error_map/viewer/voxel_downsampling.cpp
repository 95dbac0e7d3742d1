#include "core/error_map/viewer/voxel_downsampling.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace pcqa::error_map {
namespace {

std::uint64_t hash_voxel(const Point& point, double inverse_size) {
  // The bias makes truncation round down. Farther points share the outermost voxels.
  constexpr double kBias = 1LL << 40;
  std::uint64_t hash = 0;
  for (const double coordinate : get_position(point)) {
    hash += static_cast<std::int64_t>(std::clamp(coordinate * inverse_size, -kBias, kBias) + kBias);
    hash *= 0x9E3779B97F4A7C15;  // 2^64 over the golden ratio.
    hash ^= hash >> 32;
  }
  return hash;
}

// The points of one voxel are close together in x order, so a small direct-mapped cache of recent
// voxels replaces a set of all. An eviction merely keeps a second point of a voxel.
std::vector<std::uint32_t> keep_first_in_each_voxel(std::span<const Point> points,
                                                    std::span<const std::uint32_t> ranks,
                                                    double voxel_size, const Workers& workers) {
  constexpr int kCacheBits = 15;
  constexpr std::size_t kChunkSize = 1UZ << 18;
  std::vector<std::vector<std::uint32_t>> chunks((ranks.size() + kChunkSize - 1) / kChunkSize);
  workers.for_each_range(ranks.size(), kChunkSize, [&](std::size_t begin, std::size_t end) {
    std::vector<std::uint32_t> cache(1UZ << kCacheBits), kept(end - begin);
    std::size_t kept_count = 0;
    for (const std::uint32_t rank : ranks.subspan(begin, end - begin)) {
      const std::uint64_t hash = hash_voxel(points[rank], 1 / voxel_size);
      const auto tag = static_cast<std::uint32_t>(hash) | 1;
      kept[kept_count] = rank;
      kept_count += std::exchange(cache[hash >> (64 - kCacheBits)], tag) != tag ? 1 : 0;
    }
    chunks[begin / kChunkSize].assign(kept.begin(), kept.begin() + kept_count);
  });
  std::vector<std::uint32_t> kept;
  for (const auto& chunk : chunks) kept.append_range(chunk);
  return kept;
}

}  // namespace

PointSubset downsample_by_voxel(std::span<const Point> points, std::span<const std::uint32_t> ranks,
                                std::size_t max_count, double initial_voxel_size,
                                const Workers& workers) {
  if (ranks.size() <= max_count) return {{ranks.begin(), ranks.end()}};
  // Later attempts only enlarge the voxels, ever faster, so the search ends.
  constexpr int kRefiningAttemptCount = 4;
  double voxel_size = initial_voxel_size;
  for (int attempt = 0;; ++attempt) {
    std::vector<std::uint32_t> kept = keep_first_in_each_voxel(points, ranks, voxel_size, workers);
    const double fill = static_cast<double>(kept.size()) / max_count;
    const int late_count = std::max(0, attempt - kRefiningAttemptCount + 1);
    if (fill <= 1 && (fill > 0.7 || late_count > 0)) return {std::move(kept), voxel_size};
    // On a surface, the count is inversely proportional to the square of the size.
    voxel_size *= std::sqrt(fill / 0.92) * std::pow(1.1, late_count);
  }
}

}  // namespace pcqa::error_map
