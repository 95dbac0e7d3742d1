#include "core/integrity/region_errors.h"

#include <cstdint>
#include <ranges>
#include <span>
#include <utility>

#include "core/cloud/colour.h"
#include "core/integrity/neighbour_search.h"
#include "core/registration/voxel_grid.h"

namespace pcqa::integrity {
namespace {

// About 20 for each region of a full-body capture.
constexpr std::size_t kMaxMatchCount = 8192;
constexpr std::size_t kMatchChunkSize = 512;
constexpr std::size_t kRegionChunkSize = 256;
// In voxels. A larger distance says no more about a region.
constexpr double kMaxMatchDistance = 16;
// Colours are compared where a match is within this many median distances plus a margin, and at
// most so far away that it is still in the region. In voxels.
constexpr float kColourMatchMedians = 3;
constexpr float kColourMatchMargin = 0.1F;
constexpr float kMaxColourMatchDistance = 0.75F;
constexpr double kRefinedMatchCount = 200;

float compute_median_match_distance(std::span<const PointMatch> matches) {
  auto distances =
      matches | std::views::transform(&PointMatch::distance) | std::ranges::to<std::vector>();
  const auto middle = distances.begin() + std::ssize(distances) / 2;
  std::ranges::nth_element(distances, middle);
  return *middle;
}

Vec3f get_channels(Colour c) {
  return {static_cast<float>(c.r), static_cast<float>(c.g), static_cast<float>(c.b)};
}

// A linked list of the indices of each voxel's matches, in ascending order.
struct MatchesByVoxel {
  static constexpr std::uint16_t kEnd = UINT16_MAX;
  static_assert(kMaxMatchCount < kEnd);

  // Inserts the matches' voxels into `indices`, which must be empty.
  MatchesByVoxel(std::span<const PointMatch> matches, registration::VoxelIndexMap& indices)
      : next(matches.size()) {
    // At first, `next` holds the index of each match's voxel.
    for (std::size_t i = 0; i < matches.size(); ++i)
      next[i] = indices.find_or_insert(registration::get_voxel_key(matches[i].position));
    first.assign(indices.size(), kEnd);
    for (std::size_t i = matches.size(); i-- > 0;) next[i] = std::exchange(first[next[i]], i);
  }

  std::vector<std::uint16_t> first;  // By voxel.
  std::vector<std::uint16_t> next;   // By match.
};

Region sum_block(const PointMatch& centre, const registration::VoxelIndexMap& indices,
                 std::span<const Region> voxels) {
  constexpr registration::VoxelKey kStepY = 1ULL << registration::kGridBits;
  constexpr registration::VoxelKey kStepX = kStepY * kStepY;
  const registration::VoxelKey corner =
      registration::get_voxel_key(centre.position) - kStepX - kStepY - 1;
  Region region;
  region.centre = &centre;
  for (unsigned i = 0; i < 27; ++i) {
    const auto index = indices.find(corner + i / 9 * kStepX + i / 3 % 3 * kStepY + i % 3);
    if (index != registration::VoxelIndexMap::kNotFound) region += voxels[index];
  }
  return region;
}

}  // namespace

void Region::operator+=(const Region& other) {
  distance += other.distance;
  colour_error += other.colour_error;
#pragma GCC unroll 3
  for (int channel = 0; channel < 3; ++channel) {
    reference_ycbcr[channel] += other.reference_ycbcr[channel];
    ycbcr_difference[channel] += other.ycbcr_difference[channel];
  }
}

RegionErrors::RegionErrors(const CloudIndex& reference, const InlierExtent& inliers,
                           const CloudIndex& distorted, const ScaleTranslation& to_grid,
                           const Workers& workers)
    : reference_(reference), distorted_(distorted), to_grid_(to_grid) {
  const std::vector<const Point*> sample = sample_inliers(reference, inliers, kMaxMatchCount);
  matches_.resize(sample.size());
  workers.for_each_range(sample.size(), kMatchChunkSize, [&](std::size_t begin, std::size_t end) {
    match_points(std::span(sample).subspan(begin, end - begin), std::span(matches_).subspan(begin));
  });
  max_colour_distance_ =
      std::min(kColourMatchMedians * compute_median_match_distance(matches_) + kColourMatchMargin,
               kMaxColourMatchDistance);

  registration::VoxelIndexMap indices(matches_.size());
  const MatchesByVoxel by_voxel(matches_, indices);
  std::vector<Region> voxels(indices.size());
  workers.for_each_range(voxels.size(), kRegionChunkSize, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      voxels[i].centre = &matches_[by_voxel.first[i]];
      for (auto match = by_voxel.first[i]; match != MatchesByVoxel::kEnd;
           match = by_voxel.next[match])
        accumulate_match(voxels[i], matches_[match]);
    }
  });

  const float points_per_match =
      static_cast<float>(reference.points().size()) / static_cast<float>(matches_.size());
  regions_.resize(voxels.size());
  workers.for_each_range(voxels.size(), kRegionChunkSize, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      Region& region = regions_[i] = sum_block(*voxels[i].centre, indices, voxels);
      region.spacing = Region::kSide / std::sqrt(region.distance.count * points_per_match);
    }
  });
}

Region RegionErrors::refine_region(const Region& region) const {
  const double point_count = std::pow(Region::kSide / region.spacing, 2);
  StridedRadiusPolicy policy(reference_, *region.centre->reference,
                             Region::kSide / 2 / to_grid_.scale,
                             static_cast<std::size_t>(1 + point_count / kRefinedMatchCount));
  traverse_nearest_first(reference_.tree(), reference_.tree().root(), policy);
  Region refined;
  refined.centre = region.centre;
  refined.spacing = region.spacing;
  std::vector<PointMatch> matches(policy.points().size());
  match_points(policy.points(), matches);
  for (const PointMatch& match : matches) accumulate_match(refined, match);
  return refined;
}

void RegionErrors::match_points(std::span<const Point* const> points,
                                std::span<PointMatch> matches) const {
  const std::vector<Neighbour> nearest = find_distorted_matches(reference_, distorted_, points);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double distance = std::sqrt(nearest[i].squared_distance) * to_grid_.scale;
    matches[i] = {points[i],
                  nearest[i].point,
                  registration::to_grid_position(*points[i], to_grid_),
                  static_cast<float>(std::min(distance, kMaxMatchDistance)),
                  to_ycbcr(points[i]->colour),
                  to_ycbcr(nearest[i].point->colour)};
  }
}

void RegionErrors::accumulate_match(Region& region, const PointMatch& match) const {
  region.distance.add_value(match.distance);
  if (match.distance > max_colour_distance_) return;
  const Vec3f colour = get_channels(match.reference_ycbcr);
  const Vec3f difference = get_channels(match.distorted_ycbcr) - colour;
  region.colour_error.add_value(std::sqrt(squared_length(difference)));
#pragma GCC unroll 3
  for (int channel = 0; channel < 3; ++channel) {
    region.reference_ycbcr[channel].add_value(colour[channel]);
    region.ycbcr_difference[channel].add_value(difference[channel]);
  }
}

}  // namespace pcqa::integrity
