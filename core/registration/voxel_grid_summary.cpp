#include "core/registration/voxel_grid_summary.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/base/low_discrepancy_permutation.h"
#include "core/registration/occupancy_grid.h"

namespace pcqa::registration {
namespace {

// A full-body capture fills about 4,500 voxels, so each gets a dozen samples.
constexpr std::size_t kMaxSampleCount = 65536;
constexpr std::size_t kMaxSampledCentroids = 8192;
constexpr std::size_t kMaxFetchedSamples = 32768;
constexpr std::size_t kFetchChunkSize = 2048;
constexpr std::size_t kScanChunkSize = 1UZ << 17;

Vec3f get_rgb(const Point& point) {
  const Colour c = point.colour;
  return {static_cast<float>(c.r), static_cast<float>(c.g), static_cast<float>(c.b)};
}

struct GridSample {
  Point point;  // At its position in the grid.
  VoxelKey voxel;
};

// Updates the centroid's running means with one sample.
void accumulate_sample(VoxelCentroid& centroid, const Point& point) {
  const float weight = 1 / ++centroid.sample_count;
  centroid.centre = centroid.centre + weight * (get_position(point) - centroid.centre);
  centroid.colour = centroid.colour + weight * (get_rgb(point) - centroid.colour);
}

class VoxelGridSummaryBuilder {
 public:
  VoxelGridSummaryBuilder(std::span<const Point> points, const ScaleTranslation& to_grid)
      : points_(points),
        to_grid_(to_grid),
        voxels_(std::min(points.size(), VoxelGridSummary::kMaxCentroidCount)) {}

  // Fetching the samples costs a cache miss each, and is parallel. The running means are serial.
  void add_sampled_points(const Workers& workers) {
    const LowDiscrepancyPermutation permutation(points_.size());
    const std::size_t target_count = std::min(points_.size(), kMaxSampleCount);
    const auto has_capacity = [&] {
      return centroids_.size() + kBatchSize <= kMaxSampledCentroids;
    };
    LargeArray<GridSample> samples;
    while (sample_count_ < target_count && has_capacity()) {
      samples.resize(std::min(kMaxFetchedSamples, target_count - sample_count_));
      workers.for_each_range(
          samples.size(), kFetchChunkSize, [&](std::size_t begin, std::size_t end) {
            LowDiscrepancyPermutation from_begin = permutation;
            from_begin.skip_indices(sample_count_ + begin);
            fetch_samples(from_begin, std::span(samples).subspan(begin, end - begin));
          });
      for (std::size_t begin = 0; begin < samples.size() && has_capacity(); begin += kBatchSize)
        add_batch(std::span(samples).subspan(begin, std::min(kBatchSize, samples.size() - begin)));
    }
  }

  void add_unsampled_voxels(const Workers& workers) {
    if (sample_count_ == points_.size()) return;
    const OccupancyGrid occupancy(centroids_, to_grid_);
    std::vector<std::vector<Point>> found((points_.size() + kScanChunkSize - 1) / kScanChunkSize);
    const std::size_t max_count =
        (VoxelGridSummary::kMaxCentroidCount - kMaxSampledCentroids) / found.size();
    workers.for_each_range(points_.size(), kScanChunkSize, [&](std::size_t begin, std::size_t end) {
      found[begin / kScanChunkSize] =
          find_points_in_new_voxels(points_.subspan(begin, end - begin), occupancy, max_count);
    });
    for (const auto& part : found) {
      for (const Point& point : part) {
        const Vec3f position = to_grid_position(point, to_grid_);
        if (voxels_.find_or_insert(get_voxel_key(position)) == centroids_.size())
          centroids_.push_back({position, 0, get_rgb(point)});
      }
    }
  }

  VoxelGridSummary build_summary() && {
    return {std::move(voxels_), CentroidTree(std::move(centroids_)),
            static_cast<double>(sample_count_)};
  }

 private:
  static constexpr std::size_t kBatchSize = 256;

  // One loop per step overlaps the cache misses and limits the cost of branch mispredictions.
  void fetch_samples(LowDiscrepancyPermutation permutation, std::span<GridSample> samples) const {
    for (GridSample& sample : samples) sample.point = points_[permutation.next()];
    const ScaleTranslation to_grid = to_grid_;
    for (GridSample& sample : samples) {
      const auto [x, y, z] = to_grid_position(sample.point, to_grid);
      sample = {{x, y, z, sample.point.colour}, get_voxel_key({x, y, z})};
    }
  }

  void add_batch(std::span<const GridSample> samples) {
    std::array<std::uint16_t, kBatchSize> indices;
    for (std::size_t i = 0; i < samples.size(); ++i)
      indices[i] = voxels_.find_or_insert(samples[i].voxel);
    centroids_.resize(voxels_.size());
    for (std::size_t i = 0; i < samples.size(); ++i)
      accumulate_sample(centroids_[indices[i]], samples[i].point);
    sample_count_ += samples.size();
  }

  // One point from each of the first `max_count` voxels that have no centroid yet.
  std::vector<Point> find_points_in_new_voxels(std::span<const Point> points,
                                               const OccupancyGrid& occupancy,
                                               std::size_t max_count) const {
    std::vector<Point> found;
    VoxelIndexMap seen(max_count);
    while (found.size() < max_count && !(points = occupancy.skip_marked_points(points)).empty()) {
      const VoxelKey voxel = get_voxel_key(to_grid_position(points.front(), to_grid_));
      if (voxels_.find(voxel) == VoxelIndexMap::kNotFound &&
          seen.find_or_insert(voxel) == found.size())
        found.push_back(points.front());
      points = points.subspan(1);
    }
    return found;
  }

  std::span<const Point> points_;
  ScaleTranslation to_grid_;
  VoxelIndexMap voxels_;
  std::vector<VoxelCentroid> centroids_;
  std::size_t sample_count_ = 0;
};

}  // namespace

VoxelGridSummary summarise_sample(std::span<const Point> points, const ScaleTranslation& to_grid,
                                  const Workers& workers) {
  VoxelGridSummaryBuilder builder(points, to_grid);
  builder.add_sampled_points(workers);
  return std::move(builder).build_summary();
}

VoxelGridSummary summarise_cloud(std::span<const Point> points, const ScaleTranslation& to_grid,
                                 const Workers& workers) {
  VoxelGridSummaryBuilder builder(points, to_grid);
  builder.add_sampled_points(workers);
  builder.add_unsampled_voxels(workers);
  return std::move(builder).build_summary();
}

}  // namespace pcqa::registration
