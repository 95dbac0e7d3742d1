#include "core/integrity/viewing_grid.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace pcqa {
namespace {

constexpr std::uint32_t kMaxBitDepth = 16;
constexpr std::size_t kResampleChunkSize = 1UZ << 15;

struct VoxelEntry {
  std::array<std::int32_t, 3> voxel;
  std::uint32_t rank;

  auto operator<=>(const VoxelEntry&) const = default;
};

struct ResampledPoint {
  Point point;
  float reflectance;
};

ResampledPoint average_points(const MergedCloud& cloud, std::span<const VoxelEntry> entries) {
  Vec3d position{};
  Vec3d colour{};
  double reflectance = 0;
  for (const VoxelEntry& entry : entries) {
    const Point& point = cloud.points[entry.rank];
    position = position + vec3_cast<double>(get_position(point));
    colour = colour + vec3_cast<double>(Vec3<int>{point.colour.r, point.colour.g, point.colour.b});
    if (!cloud.reflectance.empty()) reflectance += cloud.reflectance[entry.rank];
  }
  const double weight = 1 / static_cast<double>(entries.size());
  const auto [x, y, z] = vec3_cast<float>(weight * position);
  const auto [r, g, b] = vec3_cast<std::uint8_t>(weight * colour + Vec3d{0.5, 0.5, 0.5});
  return {{x, y, z, {r, g, b, 0}}, static_cast<float>(weight * reflectance)};
}

std::vector<ResampledPoint> average_voxels(const MergedCloud& cloud,
                                           std::vector<VoxelEntry> entries) {
  std::ranges::sort(entries);
  std::vector<ResampledPoint> points;
  for (auto begin = entries.begin(); begin != entries.end();) {
    const auto end = std::find_if(
        begin, entries.end(), [&](const VoxelEntry& entry) { return entry.voxel != begin->voxel; });
    points.push_back(average_points(cloud, {begin, end}));
    begin = end;
  }
  points.shrink_to_fit();
  return points;
}

}  // namespace

ViewingGrid::ViewingGrid(const InlierExtent& reference, std::uint32_t resolution) {
  const Aabbf& bounds = reference.bounds;
  const double step =
      bounds.get_longest_extent() / (resolution <= kMaxBitDepth ? 1U << resolution : resolution);
  // On a voxel cloud a fractional step would alias, and a boundary must not pass through points.
  const bool is_integer = reference.has_integer_coordinates;
  is_coarser_ = is_integer ? std::round(step) > 1 : step > 0;
  if (!is_coarser_) return;
  step_ = is_integer ? std::round(step) : step;
  const double margin = is_integer ? 0.5 : step_ / 2;
  corner_ = vec3_cast<double>(bounds.min) - Vec3d{margin, margin, margin};
}

MergedCloud ViewingGrid::resample(const MergedCloud& cloud, const Workers& workers) const {
  const auto get_voxel = [&](const Point& point) {
    std::array<std::int32_t, 3> voxel{};
    for (int axis = 0; axis < 3; ++axis) {
      const double index = std::floor((get_position(point)[axis] - corner_[axis]) / step_);
      voxel[axis] = static_cast<std::int32_t>(std::clamp<double>(index, INT32_MIN, INT32_MAX));
    }
    return voxel;
  };
  // The points are sorted by x. A chunk is extended to whole layers of voxels.
  const std::span<const Point> points = cloud.points;
  const auto find_layer_start = [&](std::size_t rank) -> std::size_t {
    if (rank == points.size()) return rank;
    const auto get_layer = [&](const Point& point) { return get_voxel(point)[0]; };
    return std::ranges::lower_bound(points, get_layer(points[rank]), {}, get_layer) -
           points.begin();
  };
  std::vector<std::vector<ResampledPoint>> chunks((points.size() + kResampleChunkSize - 1) /
                                                  kResampleChunkSize);
  workers.for_each_range(
      points.size(), kResampleChunkSize, [&](std::size_t begin, std::size_t end) {
        const std::size_t first = find_layer_start(begin);
        std::vector<VoxelEntry> entries(find_layer_start(end) - first);
        for (std::size_t i = 0; i < entries.size(); ++i)
          entries[i] = {get_voxel(points[first + i]), static_cast<std::uint32_t>(first + i)};
        chunks[begin / kResampleChunkSize] = average_voxels(cloud, std::move(entries));
      });

  Cloud resampled;
  resampled.has_colour = cloud.has_colour;
  resampled.origin = cloud.origin;
  resampled.reflectance_peak = cloud.reflectance_peak;
  resampled.no_score_reason = cloud.no_score_reason;
  std::size_t count = 0;
  for (const auto& chunk : chunks) count += chunk.size();
  resampled.points.reserve(count);
  resampled.reflectance.reserve(cloud.reflectance.empty() ? 0 : count);
  for (auto& chunk : chunks) {
    for (const auto& [point, reflectance] : std::exchange(chunk, {})) {
      resampled.points.push_back(point);
      if (!cloud.reflectance.empty()) resampled.reflectance.push_back(reflectance);
    }
  }
  return merge_duplicates(std::move(resampled), workers);
}

}  // namespace pcqa
