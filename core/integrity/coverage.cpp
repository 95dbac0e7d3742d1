#include "core/integrity/coverage.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "core/integrity/ramp.h"
#include "core/integrity/weighted_median.h"

namespace pcqa::integrity {
namespace {

// In voxels. Two samplings of one surface keep their centroids' centres closer than this.
constexpr double kMinTolerance = 1;
constexpr double kMaxTolerance = 2.5;
// Noise moves all points, and strays are only those well beyond it: 4 medians are 2.7 deviations.
constexpr double kNoiseMedians = 4;
// By chance, a ball that should hold this many points is empty once in 3,000 times.
constexpr double kMinExpectedPoints = 8;
constexpr std::size_t kQueryChunkSize = 2048;

bool is_inside(const Aabbf& box, const Vec3f& p) {
  return p.x >= box.min.x && p.x <= box.max.x && p.y >= box.min.y && p.y <= box.max.y &&
         p.z >= box.min.z && p.z <= box.max.z;
}

struct CentroidMatch {
  const registration::VoxelCentroid* from;
  Vec3f to;
  float distance;
};

// Matches `centroid` to the centroid of `other` in the same voxel if that is within
// `accepted_distance`, and otherwise to the nearest.
CentroidMatch match_centroid(const VoxelGridSummary& other,
                             const registration::VoxelCentroid& centroid,
                             double accepted_distance) {
  if (const auto voxel = other.voxels.find(registration::get_voxel_key(centroid.centre));
      voxel != registration::VoxelIndexMap::kNotFound) {
    const Vec3f& centre = other.tree.centroids()[voxel].centre;
    const float distance = std::sqrt(registration::squared_distance(centroid.centre, centre));
    if (distance <= accepted_distance) return {&centroid, centre, distance};
  }
  const auto [index, distance] = other.tree.find_nearest(centroid.centre);
  return {&centroid, other.tree.centroids()[index].centre, distance};
}

// Returns one match for each centroid of `from` that has samples.
std::vector<CentroidMatch> match_centroids(const VoxelGridSummary& from, const VoxelGridSummary& to,
                                           double accepted_distance, const Workers& workers) {
  std::vector<CentroidMatch> matches;
  matches.reserve(from.tree.centroids().size());
  for (const registration::VoxelCentroid& centroid : from.tree.centroids()) {
    if (centroid.sample_count > 0) matches.push_back({&centroid, {}, 0});
  }
  workers.for_each_range(matches.size(), kQueryChunkSize, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i)
      matches[i] = match_centroid(to, *matches[i].from, accepted_distance);
  });
  return matches;
}

// From 0, where sparse sampling explains an empty ball of `radius`, to 1, where it cannot.
double compute_significance(const VoxelGridSummary& reference, const VoxelGridSummary& distorted,
                            const Vec3f& position, float radius) {
  const double density_ratio = std::min(1.0, distorted.sample_count / reference.sample_count);
  double expected = 0;
  reference.tree.visit_within(position, radius, [&](const registration::VoxelCentroid& centroid) {
    expected += density_ratio * centroid.sample_count;
    return expected < 2 * kMinExpectedPoints;
  });
  return ramp(expected, kMinExpectedPoints);
}

// The distance that the distorted cloud's own resolution explains. A coarse quantisation grid
// leaves distances up to its step, whatever the reference's density.
double estimate_missing_tolerance(const VoxelGridSummary& distorted) {
  constexpr std::size_t kMeasuredCentroidCount = 32;
  const auto order = distorted.tree.get_tree_order();
  std::array<float, kMeasuredCentroidCount> steps{};
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const registration::VoxelCentroid& centroid =
        distorted.tree.centroids()[order[i * order.size() / steps.size()]];
    float squared = kMaxTolerance * kMaxTolerance;
    distorted.tree.visit_within(
        centroid.centre, kMaxTolerance, [&](const registration::VoxelCentroid& other) {
          if (&other != &centroid)
            squared =
                std::min(squared, registration::squared_distance(other.centre, centroid.centre));
          return true;
        });
    steps[i] = std::sqrt(squared);
  }
  // The lower quartile, which strays do not raise.
  const auto quartile = steps.begin() + steps.size() / 4;
  std::nth_element(steps.begin(), quartile, steps.end());
  return std::max<double>(kMinTolerance, *quartile);
}

double compute_median_distance(std::span<const CentroidMatch> matches) {
  std::vector<WeightedValue> distances;
  distances.reserve(matches.size());
  for (const CentroidMatch& match : matches)
    distances.push_back({match.distance, match.from->sample_count});
  return compute_weighted_median(std::move(distances));
}

}  // namespace

Coverage measure_coverage(const VoxelGridSummary& reference, const Aabbf& inlier_bounds,
                          const VoxelGridSummary& distorted, const Workers& workers) {
  const auto weigh_unmatched_samples = [&](const CentroidMatch& match, const Vec3f& on_reference,
                                           double tolerance) {
    if (match.distance <= tolerance) return 0.0;
    return match.from->sample_count * ramp(match.distance, tolerance) *
           compute_significance(reference, distorted, on_reference, match.distance);
  };
  Coverage coverage;
  const double missing_tolerance = estimate_missing_tolerance(distorted);
  for (const CentroidMatch& match :
       match_centroids(reference, distorted, missing_tolerance, workers)) {
    if (!is_inside(inlier_bounds, match.from->centre)) continue;
    coverage.missing += weigh_unmatched_samples(match, match.from->centre, missing_tolerance) /
                        reference.sample_count;
  }
  const std::vector<CentroidMatch> matches =
      match_centroids(distorted, reference, kMinTolerance / kNoiseMedians, workers);
  coverage.median_distance = compute_median_distance(matches);
  const double tolerance =
      std::clamp(kNoiseMedians * coverage.median_distance, kMinTolerance, kMaxTolerance);
  for (const CentroidMatch& match : matches) {
    coverage.stray += weigh_unmatched_samples(match, match.to, tolerance) / distorted.sample_count;
  }
  return coverage;
}

FloatingPoints find_floating_points(const VoxelGridSummary& reference,
                                    const VoxelGridSummary& distorted, const Coverage& coverage,
                                    double points_per_sample,
                                    const std::function<double(const Vec3f&)>& get_exact_distance) {
  // 8 medians are 5.4 standard deviations, which Gaussian noise does not reach.
  const double tolerance = std::max(kMinTolerance, 2 * kNoiseMedians * coverage.median_distance);
  FloatingPoints floating;
  for (const registration::VoxelCentroid& centroid : distorted.tree.centroids()) {
    const CentroidMatch match = match_centroid(reference, centroid, tolerance);
    if (match.distance <= tolerance) continue;
    // The summary of a reference that fills a volume omits some of its voxels.
    const double distance = std::fmin(match.distance, get_exact_distance(centroid.centre));
    const double weight = ramp(distance, tolerance) *
                          compute_significance(reference, distorted, match.to, match.distance);
    if (weight == 0) continue;
    floating.visible_count +=
        weight * std::sqrt(std::max(1.0, centroid.sample_count * points_per_sample));
    ++floating.voxel_count;
    floating.bounds.extend(centroid.centre);
  }
  return floating;
}

}  // namespace pcqa::integrity
