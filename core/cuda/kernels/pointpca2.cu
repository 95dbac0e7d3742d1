#include <cmath>

#include "core/cloud/colour.h"
#include "core/cuda/kernels/knn.h"
#include "core/cuda/kernels/pointpca2.h"
#include "core/cuda/kernels/warp.cuh"
#include "core/metrics/pointpca2/scalar_accumulator.h"

namespace pcqa::gpu {
namespace {

static_assert(kPointPca2SampleCount == scalar::kColourSamples + scalar::kGeometrySamples);

using Samples = scalar::PointPca2Samples;
using SampleSums = PartialMeans<kPointPca2SampleCount>;

// One query's ordered neighbours in one cloud.
struct NeighbourList {
  const Point* points;
  const std::uint32_t* ranks;

  PCQA_HOST_DEVICE Point operator()(std::size_t j) const {
    Point point = load_point(points, ranks[j]);
    point.colour = to_ycbcr(point.colour);
    return point;
  }
};

// Stores the sum and the count of the warp's finite samples.
__device__ void store_warp_sums(const Samples& samples, bool is_pooled, SampleSums& warp_sums) {
#pragma unroll
  for (std::size_t i = 0; i < kPointPca2SampleCount; ++i) {
    const bool is_counted = is_pooled && std::isfinite(samples[i]);
    const double sum =
        reduce_warp<double>(is_counted ? samples[i] : 0, [](double a, double b) { return a + b; });
    const int count = __popc(__ballot_sync(kAllLanes, is_counted));
    if (get_lane() == 0) {
      warp_sums.sums[i] = sum;
      warp_sums.counts[i] = count;
    }
  }
}

// The device arrays of one chunk of queries.
struct Chunk {
  const RankedPoint* queries;
  std::uint32_t size;
  std::uint32_t* reference_ranks;
  std::uint32_t* distorted_ranks;
  SampleSums* warp_sums;
  PointSamples* point_samples;  // Null without an observer.
};

void launch_sample_kernel(Job& job, const PointPca2Arguments& arguments, const Chunk& chunk) {
  const Point* const reference = arguments.reference.points.data();
  const Point* const distorted = arguments.distorted.points.data();
  const std::uint32_t k = arguments.k;
  const Channels channels = arguments.channels;
  const Vec3f min = arguments.pooled_bounds.min;
  const Vec3f max = arguments.pooled_bounds.max;
  launch_whole_warps(job, chunk.size, [=] __device__(std::uint32_t thread) {
    const std::size_t index = std::min(thread, chunk.size - 1);
    const Samples samples = scalar::compute_pointpca2_samples(
        k, NeighbourList{reference, chunk.reference_ranks + index * k},
        NeighbourList{distorted, chunk.distorted_ranks + index * k}, channels);
    const auto [p, rank] = chunk.queries[index];
    const bool is_query = thread < chunk.size;
    if (is_query && chunk.point_samples != nullptr) chunk.point_samples[index] = {rank, samples};
    const bool is_inside = p.x >= min.x && p.y >= min.y && p.z >= min.z && p.x <= max.x &&
                           p.y <= max.y && p.z <= max.z;
    store_warp_sums(samples, is_query && is_inside, chunk.warp_sums[thread / kWarpSize]);
  });
}

// Adds groups of warps on the device, and appends the groups' sums to `parts`.
void download_sums(Job& job, const Chunk& chunk, std::vector<SampleSums>& parts) {
  constexpr std::uint32_t kWarpsPerGroup = 128;
  constexpr std::uint32_t kColumnCount = kPointPca2SampleCount;
  const std::uint32_t warp_count = divide_rounding_up(chunk.size, kWarpSize);
  const std::uint32_t group_count = divide_rounding_up(warp_count, kWarpsPerGroup);
  const auto group_array = job.allocate<SampleSums>(group_count);
  SampleSums* const groups = group_array.data();
  launch_threads(job, group_count * kColumnCount, [=] __device__(std::uint32_t thread) {
    const std::uint32_t group = thread / kColumnCount;
    const std::uint32_t column = thread % kColumnCount;
    const std::uint32_t end = std::min((group + 1) * kWarpsPerGroup, warp_count);
    double sum = 0;
    double count = 0;
    for (std::uint32_t warp = group * kWarpsPerGroup; warp < end; ++warp) {
      sum += chunk.warp_sums[warp].sums[column];
      count += chunk.warp_sums[warp].counts[column];
    }
    groups[group].sums[column] = sum;
    groups[group].counts[column] = count;
  });
  parts.resize(parts.size() + group_count);
  job.download(groups, group_count, &parts[parts.size() - group_count]);
}

}  // namespace

std::vector<double> compute_pointpca2_means(Job& job, const PointPca2Arguments& arguments) {
  const Bvh& queries = arguments.queries.bvh;
  const std::uint32_t k = arguments.k;
  const bool has_one_search = arguments.has_equal_geometry;
  const std::uint32_t capacity = std::min(job.chunk_size(), queries.point_count);
  const std::size_t list_size = std::size_t{capacity} * k;
  const auto ranks = job.allocate<std::uint32_t>(has_one_search ? list_size : 2 * list_size);
  const auto warp_sums = job.allocate<SampleSums>(divide_rounding_up(capacity, kWarpSize));
  const auto point_samples = job.allocate<PointSamples>(arguments.observer ? capacity : 0);

  std::vector<SampleSums> parts;
  for (std::uint32_t first = 0; first < queries.point_count; first += capacity) {
    const Chunk chunk{queries.points + first, std::min(capacity, queries.point_count - first),
                      ranks.data(),           ranks.data() + (has_one_search ? 0 : list_size),
                      warp_sums.data(),       point_samples.data()};
    find_nearest_neighbours(job, arguments.reference.bvh, chunk.queries, chunk.size, k,
                            chunk.reference_ranks);
    if (!has_one_search) {
      find_nearest_neighbours(job, arguments.distorted.bvh, chunk.queries, chunk.size, k,
                              chunk.distorted_ranks);
    }
    launch_sample_kernel(job, arguments, chunk);
    download_sums(job, chunk, parts);
    if (arguments.observer)
      job.download_slices(chunk.point_samples, chunk.size, arguments.observer);
  }
  return pool_means(parts);
}

}  // namespace pcqa::gpu
