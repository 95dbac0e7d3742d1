#include "core/io/attributes/origin.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <vector>

#include "core/base/low_discrepancy_permutation.h"
#include "core/io/errors.h"

namespace pcqa::io {
namespace {

constexpr double kAllowedRounding = 1e-6;  // Of the longest side of the box.
constexpr std::size_t kSampleSize = 256;
constexpr double kOutlierFraction = 0.1;  // At each end of each axis.
constexpr double kFarOutlierRatio = 100;

// Half the gap between float32 values of this size.
double get_max_rounding_error(double magnitude) {
  if (magnitude == 0) return 0;
  return std::ldexp(1.0, std::ilogb(magnitude) - std::numeric_limits<float>::digits);
}

// Unlike std::hash, this hash is the same in every build.
std::uint64_t hash_position(const Vec3d& position) {
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  std::uint64_t hash = kGoldenRatio;
  for (const double value : {position.x, position.y, position.z}) {
    hash = (hash ^ std::bit_cast<std::uint64_t>(value + 0.0)) * kGoldenRatio;
    hash ^= hash >> 32;
  }
  return hash * kGoldenRatio;
}

// The kSampleSize distinct positions with the lowest hashes.
class MinHashSample {
 public:
  std::size_t size() const { return sample_.size(); }

  // Ignores a dropped point. Thread-safe.
  void add(const Vec3d& position) {
    const std::uint64_t hash = hash_position(position);
    if (hash > highest_hash_.load(std::memory_order_relaxed) || std::isnan(position.x)) [[likely]]
      return;
    const std::lock_guard lock(mutex_);
    sample_.emplace(hash, position);
    if (sample_.size() <= kSampleSize) return;
    sample_.erase(std::prev(sample_.end()));
    highest_hash_ = sample_.rbegin()->first;
  }

  // Leaves out `fraction` of the sample at each end of each axis.
  Aabbd compute_trimmed_bounds(double fraction) const {
    const auto trimmed_count = static_cast<std::size_t>(fraction * sample_.size());
    Aabbd bounds;
    for (int axis = 0; axis < 3; ++axis) {
      std::vector<double> values;
      for (const auto& [hash, position] : sample_) values.push_back(position[axis]);
      std::ranges::sort(values);
      bounds.min[axis] = values[trimmed_count];
      bounds.max[axis] = values[values.size() - 1 - trimmed_count];
    }
    return bounds;
  }

 private:
  std::mutex mutex_;
  std::map<std::uint64_t, Vec3d> sample_;
  std::atomic<std::uint64_t> highest_hash_ = UINT64_MAX;
};

// Whether a few probes, all distinct, rule out far outliers by a wide margin: the middle 40% of
// them span a twentieth of `bounds`. Most clouds then need no pass over all their points.
bool is_evenly_spread(std::size_t count, const PositionReader& read_positions,
                      const Aabbd& bounds) {
  if (count < 64 * kSampleSize) return false;
  MinHashSample probes;
  LowDiscrepancyPermutation permutation(count);
  for (std::size_t i = 0; i < kSampleSize; ++i) {
    Vec3d position{};
    read_positions(permutation.next(), {&position, 1});
    probes.add(position);
  }
  return probes.size() == kSampleSize &&
         20 * probes.compute_trimmed_bounds(0.3).get_longest_extent() > bounds.get_longest_extent();
}

}  // namespace

// Uses the worst-case rounding error, not that of the reference: integer coordinates round exactly,
// but those of the distorted clouds may not.
Origin choose_origin(const Aabbd& bounds) {
  Origin origin{};
  if (bounds.min.x > bounds.max.x) return origin;
  for (int axis = 0; axis < 3; ++axis) {
    const double farthest = std::max(-bounds.min[axis], bounds.max[axis]);
    if (get_max_rounding_error(farthest) > kAllowedRounding * bounds.get_longest_extent()) {
      origin[axis] = std::round(bounds.min[axis]) + 0.0;  // Adding zero turns -0 into 0.
    }
  }
  return origin;
}

void check_float_range(const Aabbd& bounds, const Origin& origin) {
  if (bounds.min.x > bounds.max.x) return;
  for (int axis = 0; axis < 3; ++axis) {
    for (const double value : {bounds.min[axis], bounds.max[axis]}) {
      if (std::isinf(static_cast<float>(value)) ||
          std::isinf(static_cast<float>(value - origin[axis]))) {
        throw_error("{} reaches {}, which is beyond the range of float32", "xyz"[axis], value);
      }
    }
  }
}

std::optional<Aabbd> estimate_inlier_bounds(std::size_t count, const PositionReader& read_positions,
                                            const Aabbd& bounds, const Workers& workers) {
  if (is_evenly_spread(count, read_positions, bounds)) return std::nullopt;
  constexpr std::size_t kStep = 2048;
  MinHashSample sample;
  workers.for_each_range(count, kStep, [&](std::size_t begin, std::size_t end) {
    std::array<Vec3d, kStep> buffer;
    const auto positions = std::span(buffer).first(end - begin);
    read_positions(begin, positions);
    for (const Vec3d& position : positions) sample.add(position);
  });
  if (sample.size() == 0) return std::nullopt;
  const Aabbd inlier_bounds = sample.compute_trimmed_bounds(kOutlierFraction);
  if (bounds.get_longest_extent() <= kFarOutlierRatio * inlier_bounds.get_longest_extent())
    return std::nullopt;
  return inlier_bounds;
}

}  // namespace pcqa::io
