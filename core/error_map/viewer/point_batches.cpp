#include "core/error_map/viewer/point_batches.h"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "core/error_map/orientation.h"
#include "core/error_map/viewer/voxel_downsampling.h"
#include "core/error_map/viewer/worst_regions.h"

namespace pcqa::error_map {
namespace {

// Limits on the number of points of each cloud.
constexpr std::size_t kMaxInlierCount = 360'000;
constexpr std::size_t kMaxStrayInlierCount = 40'000;
constexpr std::size_t kMaxAllFieldsCount = 70'000;
constexpr std::size_t kMaxRegionPointCount = 12'000;
constexpr std::size_t kMaxOutlierCount = 5'000;

// A cloud is partitioned into the regions, and then these. Far outliers have their own batch so
// that they do not coarsen the quantization of the other positions.
constexpr std::size_t kInlierPart = kMaxRegionCount;
constexpr std::size_t kOutlierPart = kMaxRegionCount + 1;
using Partition = std::array<std::vector<std::uint32_t>, kOutlierPart + 1>;

class BatchSelector {
 public:
  BatchSelector(const Scene& scene, std::span<const Vec3d> region_centres, const Workers& workers)
      : scene_(scene), region_centres_(region_centres), workers_(workers) {
    // The largest radius at which no region exceeds its limit in either cloud.
    for (const MergedCloud* cloud : {&scene.reference, &scene.distorted}) {
      for (const Vec3d& centre : region_centres) limit_region_radius(cloud->points, centre);
    }
  }

  void add_cloud(PointBatch::Source source, std::span<const Point> points, double spacing) {
    const bool is_reference = source == PointBatch::Source::kReference;
    const Partition partition = partition_points(points);
    for (std::size_t part = 0; part < partition.size(); ++part) {
      if (partition[part].empty()) continue;
      std::size_t max_count = part == kOutlierPart ? kMaxOutlierCount : kMaxRegionPointCount;
      if (part == kInlierPart) {
        max_count = source == PointBatch::Source::kStrays ? kMaxStrayInlierCount : kMaxInlierCount;
      }
      PointSubset subset =
          downsample_by_voxel(points, partition[part], max_count, voxel_size_, workers_);
      PointBatch batch{source, points, std::move(subset.ranks), spacing, is_reference};
      if (part == kInlierPart && subset.voxel_size > 0) {
        // The gaps are wider than a voxel where the grid drops a whole row of a voxelized cloud.
        batch.spacing = std::hypot(spacing, subset.voxel_size);
        voxel_size_ = subset.voxel_size;
      }
      if (part == kInlierPart && is_reference) split_off_all_fields_batch(batch);
      if (!batch.ranks.empty()) batches_.push_back(std::move(batch));
    }
  }

  std::vector<PointBatch> take_batches() && { return std::move(batches_); }

 private:
  void limit_region_radius(std::span<const Point> points, const Vec3d& centre) {
    const double radius = std::sqrt(squared_region_radius_);
    const auto first = std::ranges::lower_bound(points, centre.x - radius, {}, &Point::x);
    const auto last = std::ranges::upper_bound(points, centre.x + radius, {}, &Point::x);
    workers_.check_cancelled();
    std::vector<double> distances;
    for (const Point& point : std::span(first, last)) {
      const double distance = squared_length(vec3_cast<double>(get_position(point)) - centre);
      if (distance < squared_region_radius_) distances.push_back(distance);
    }
    if (distances.size() <= kMaxRegionPointCount) return;
    std::ranges::nth_element(distances, distances.begin() + kMaxRegionPointCount);
    squared_region_radius_ = distances[kMaxRegionPointCount];
  }

  std::size_t classify_point(const Point& point) const {
    const Vec3d position = vec3_cast<double>(get_position(point));
    for (std::size_t region = 0; region < region_centres_.size(); ++region) {
      if (squared_length(position - region_centres_[region]) < squared_region_radius_)
        return region;
    }
    const double radius = kInlierRadius * scene_.extent.size;
    return squared_length(position - scene_.extent.centre) <= radius * radius ? kInlierPart
                                                                              : kOutlierPart;
  }

  Partition partition_points(std::span<const Point> points) const {
    LargeArray<std::uint8_t> parts(points.size());
    workers_.for_each_range(points.size(), 1UZ << 16, [&](std::size_t begin, std::size_t end) {
      for (std::size_t rank = begin; rank < end; ++rank) parts[rank] = classify_point(points[rank]);
    });
    Partition partition;
    partition[kInlierPart].reserve(points.size());
    for (std::size_t rank = 0; rank < points.size(); ++rank) partition[parts[rank]].push_back(rank);
    return partition;
  }

  // Moves a coarser subset of `batch` to a batch of its own, which alone has all fields.
  void split_off_all_fields_batch(PointBatch& batch) {
    PointSubset coarse =
        downsample_by_voxel(batch.points, batch.ranks, kMaxAllFieldsCount,
                            scene_.extent.estimate_spacing(kMaxAllFieldsCount), workers_);
    std::vector<std::uint32_t> remaining_ranks;
    std::ranges::set_difference(batch.ranks, coarse.ranks, std::back_inserter(remaining_ranks));
    batches_.push_back({batch.source, batch.points, std::move(coarse.ranks), batch.spacing, true,
                        std::max(batch.spacing, coarse.voxel_size)});
    batch.ranks = std::move(remaining_ranks);
    batch.has_all_fields = false;
  }

  const Scene& scene_;
  std::span<const Vec3d> region_centres_;
  const Workers& workers_;
  double squared_region_radius_ = std::pow(1.5 * kRegionRadius * scene_.extent.size, 2);
  // The previous cloud's. On the same grid, equal geometry keeps equal points in both clouds.
  double voxel_size_ = scene_.extent.estimate_spacing(kMaxInlierCount);
  std::vector<PointBatch> batches_;
};

}  // namespace

std::vector<PointBatch> select_point_batches(const Scene& scene,
                                             std::span<const Vec3d> region_centres,
                                             const Workers& workers) {
  using enum PointBatch::Source;
  const double distorted_spacing = scene.extent.estimate_spacing(scene.distorted.points.size());
  BatchSelector selector(scene, region_centres, workers);
  selector.add_cloud(kReference, scene.reference.points,
                     scene.extent.estimate_spacing(scene.reference.points.size()));
  selector.add_cloud(kDistorted, scene.distorted.points, distorted_spacing);
  selector.add_cloud(kStrays, scene.strays, distorted_spacing);
  return std::move(selector).take_batches();
}

}  // namespace pcqa::error_map
