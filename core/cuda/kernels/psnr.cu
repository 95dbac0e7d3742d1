#include <algorithm>
#include <bit>
#include <cmath>

#include "core/cuda/kernels/knn.h"
#include "core/cuda/kernels/psnr.h"
#include "core/cuda/kernels/warp.cuh"
#include "core/cuda/primitives.h"
#include "core/math/normal-inl.h"
#include "core/metrics/normal_rules.h"

namespace pcqa::gpu {
namespace {

using psnr::ErrorSums;

// Returns the number of normals that need an estimate.
std::uint32_t copy_file_normals(Job& job, std::span<const Normal> file_normals,
                                DeviceArray<SurfaceNormal>& normal_array) {
  const auto count = static_cast<std::uint32_t>(normal_array.size());
  const auto file_array = job.upload(file_normals.data(), file_normals.size());
  const auto counter = job.allocate_filled<unsigned>(1, 0);
  const Normal* const source = file_array.data();
  SurfaceNormal* const normals = normal_array.data();
  unsigned* const missing_count = counter.data();
  launch_threads(job, count, [=] __device__(std::uint32_t rank) {
    const bool is_missing = source == nullptr || !has_direction(source[rank]);
    normals[rank] = is_missing ? SurfaceNormal{{}, 1} : SurfaceNormal{source[rank], 0};
    if (is_missing) atomicAdd(missing_count, 1);
  });
  return job.download_value(missing_count);
}

void estimate_missing_normals(Job& job, DeviceCloud& cloud) {
  const std::uint32_t point_count = cloud.bvh.point_count;
  const auto k = std::min<std::uint32_t>(std::uint32_t{kNormalNeighbours}, point_count);
  const std::uint32_t capacity = std::min(job.chunk_size(), point_count);
  const auto rank_array = job.allocate<std::uint32_t>(std::size_t{capacity} * k);
  std::uint32_t* const ranks = rank_array.data();
  const Point* const points = cloud.points.data();
  SurfaceNormal* const normals = cloud.normals.data();
  for (std::uint32_t first = 0; first < point_count; first += capacity) {
    const std::uint32_t count = std::min(capacity, point_count - first);
    const RankedPoint* const queries = cloud.bvh.points + first;
    find_nearest_neighbours(job, cloud.bvh, queries, count, k, ranks);
    launch_threads(job, count, [=] __device__(std::uint32_t i) {
      SurfaceNormal& normal = normals[queries[i].rank];
      if (normal.is_estimate == 0) return;
      const auto load_position = [&](std::uint32_t j) {
        return scalar::to_doubles(get_position(load_point(points, ranks[std::size_t{i} * k + j])));
      };
      const Vec3d origin = load_position(0);
      scalar::Moments<double> moments;
      for (std::uint32_t j = 1; j < k; ++j) moments.add(load_position(j) - origin);
      normal.direction = scalar::to_floats(scalar::compute_normal(
          scalar::compute_principal_axes(scalar::MomentNormalizer(k).covariance(moments))));
    });
    job.synchronize();
  }
}

// psnr::ReceivedNormals in fixed point, because integer atomics give the same sum in any order. The
// scale is the largest at which this point's sum cannot overflow.
struct FixedPointNormals {
  unsigned long long sum[3];  // In two's complement.
  Normal nearest_normal;
  unsigned count;
  unsigned max_component_bits;

  PCQA_HOST_DEVICE double get_scale() const {
    const int max_exponent = static_cast<int>(max_component_bits >> 23) - 126;
    return ldexp(1.0, 62 - max_exponent - ilogb(2.0 * count));
  }

  // The first pass, which determines the scale.
  __device__ void count_normal(const Normal& normal) {
    const float max_component = fmaxf(fabsf(normal.x), fmaxf(fabsf(normal.y), fabsf(normal.z)));
    atomicMax(&max_component_bits, std::bit_cast<unsigned>(max_component));
    atomicAdd(&count, 1);
  }

  __device__ void add_normal(const SurfaceNormal& normal) {
    psnr::ReceivedNormals oriented{{}, nearest_normal, 0};
    oriented.add(normal.direction, normal.is_estimate != 0);
    const Vec3d scaled = get_scale() * oriented.sum;
    atomicAdd(&sum[0], llrint(scaled.x));
    atomicAdd(&sum[1], llrint(scaled.y));
    atomicAdd(&sum[2], llrint(scaled.z));
  }

  PCQA_HOST_DEVICE Vec3d get_mean() const {
    const auto decode = [&](int axis) { return static_cast<long long>(sum[axis]) / get_scale(); };
    return psnr::ReceivedNormals{{decode(0), decode(1), decode(2)}, nearest_normal, count}
        .get_mean();
  }
};
static_assert(sizeof(FixedPointNormals) == 48, "see estimate_psnr_workspace_bytes");

// One direction of the comparison.
struct DirectedPair {
  const RankedPoint* queries;
  std::uint32_t query_count;
  const TieList* ties;  // For each query.
  const Point* source;
  const Point* target;
  PsnrSelection selection;
};

struct GetReferenceNormal {
  const SurfaceNormal* normals;
  PCQA_HOST_DEVICE Normal operator()(std::uint32_t rank) const { return normals[rank].direction; }
};

struct GetReceivedNormal {
  const FixedPointNormals* normals;
  PCQA_HOST_DEVICE Vec3d operator()(std::uint32_t rank) const { return normals[rank].get_mean(); }
};

// `distances` receives the bits of each query's distance in float, if D1 is selected.
template <typename GetNormal>
ErrorSums sum_errors(Job& job, const DirectedPair& pair, const GetNormal& get_normal,
                     std::uint64_t* distances) {
  constexpr std::uint32_t kPointsPerWarp = 8 * kWarpSize;
  const std::uint32_t warp_count = divide_rounding_up(pair.query_count, kPointsPerWarp);
  const auto sum_array = job.allocate_filled<ErrorSums>(warp_count, 0);  // It has padding.
  ErrorSums* const warp_sums = sum_array.data();
  launch_threads(job, warp_count * kWarpSize, [=] __device__(std::uint32_t thread) {
    const std::uint32_t begin = thread / kWarpSize * kPointsPerWarp;
    const std::uint32_t end = std::min(begin + kPointsPerWarp, pair.query_count);
    ErrorSums sums;
    for (std::uint32_t i = begin + get_lane(); i < end; i += kWarpSize) {
      const Point point = load_point(pair.source, pair.queries[i].rank);
      const auto ties = pair.ties[i].get_ranks();
      if (pair.selection.has_point_to_point) {
        const double distance = sums.add_point_to_point(point, pair.target[ties.front()]);
        distances[i] = std::bit_cast<std::uint32_t>(static_cast<float>(distance));
      }
      if (pair.selection.has_point_to_plane)
        sums.add_point_to_plane(point, ties, pair.target, get_normal);
      if (pair.selection.has_colour) {
        sums.add_colour(psnr::get_channels(point.colour),
                        psnr::compute_mean_colour(ties, pair.target), pair.selection.mse_space);
      }
    }
    sums = reduce_warp(sums, [](ErrorSums a, const ErrorSums& b) {
      a.add(b);
      return a;
    });
    if (get_lane() == 0) warp_sums[thread / kWarpSize] = sums;
  });
  ErrorSums total;
  job.download_slices(warp_sums, warp_count, [&](std::span<const ErrorSums> slice) {
    for (const ErrorSums& sums : slice) total.add(sums);
  });
  return total;
}

template <typename GetNormal>
psnr::DirectedErrors measure_direction(Job& job, const DirectedPair& pair,
                                       const GetNormal& get_normal) {
  auto distances = job.allocate<std::uint64_t>(pair.query_count);
  psnr::DirectedErrors errors{sum_errors(job, pair, get_normal, distances.data()),
                              pair.query_count};
  if (pair.selection.has_point_to_point) {
    // A keys-only sort would be a second instantiation of CUB's, and save microseconds.
    auto unused_values = job.allocate_filled<std::uint32_t>(pair.query_count, 0);
    sort_pairs(job, distances, unused_values, 32);
    const std::uint64_t bits =
        job.download_value(distances.data() + psnr::get_p95_index(pair.query_count));
    errors.p95_distance = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  }
  return errors;
}

// pc_error rounds the mean colour of duplicates down. Empty if `input` has no duplicates.
DeviceArray<Point> copy_with_floored_colours(Job& job, const PsnrCloud& input) {
  if (input.duplicate_groups.empty()) return {};
  const auto group_array = job.upload(input.duplicate_groups.data(), input.duplicate_groups.size());
  auto copy_array = job.allocate<Point>(input.cloud.points.size());
  const DuplicateGroup* const groups = group_array.data();
  const Point* const points = input.cloud.points.data();
  Point* const copy = copy_array.data();
  launch_threads(job, copy_array.size(),
                 [=] __device__(std::uint32_t rank) { copy[rank] = load_point(points, rank); });
  launch_threads(job, group_array.size(), [=] __device__(std::uint32_t i) {
    copy[groups[i].rank].colour = groups[i].floored_colour;
  });
  return copy_array;
}

void store_nearest_normals(Job& job, const DirectedPair& reverse, const SurfaceNormal* normals,
                           FixedPointNormals* received) {
  launch_threads(job, reverse.query_count, [=] __device__(std::uint32_t i) {
    received[reverse.queries[i].rank] = {{}, normals[reverse.ties[i].ranks[0]].direction, 0, 0};
  });
}

// Each reference point gives its normal to all of its ties.
void transfer_normals(Job& job, const DirectedPair& forward, const SurfaceNormal* normals,
                      FixedPointNormals* received) {
  launch_threads(job, forward.query_count, [=] __device__(std::uint32_t i) {
    const SurfaceNormal normal = normals[forward.queries[i].rank];
    for (const std::uint32_t tie : forward.ties[i].get_ranks()) {
      received[tie].count_normal(normal.direction);
    }
  });
  launch_threads(job, forward.query_count, [=] __device__(std::uint32_t i) {
    const SurfaceNormal normal = normals[forward.queries[i].rank];
    for (const std::uint32_t tie : forward.ties[i].get_ranks()) received[tie].add_normal(normal);
  });
}

}  // namespace

void prepare_normals(Job& job, std::span<const Normal> file_normals, DeviceCloud& cloud) {
  cloud.normals = job.allocate<SurfaceNormal>(cloud.points.size());
  cloud.estimated_normal_count = copy_file_normals(job, file_normals, cloud.normals);
  if (cloud.estimated_normal_count > 0) estimate_missing_normals(job, cloud);
}

psnr::Comparison compare_psnr_clouds(Job& job, const PsnrCloud& reference,
                                     const PsnrCloud& distorted, const PsnrSelection& selection) {
  const Bvh& a = reference.cloud.bvh;
  const Bvh& b = distorted.cloud.bvh;
  const bool has_normals = selection.has_point_to_plane;
  const auto floored_a = copy_with_floored_colours(job, reference);
  const auto floored_b = copy_with_floored_colours(job, distorted);
  const Point* const points_a = (floored_a.empty() ? reference.cloud.points : floored_a).data();
  const Point* const points_b = (floored_b.empty() ? distorted.cloud.points : floored_b).data();
  const SurfaceNormal* const normals = reference.cloud.normals.data();
  const auto received = job.allocate<FixedPointNormals>(has_normals ? b.point_count : 0);
  const auto ties = job.allocate<TieList>(std::max(a.point_count, b.point_count));

  psnr::Comparison comparison{};
  if (has_normals) comparison.estimated_normal_count = reference.cloud.estimated_normal_count;
  const DirectedPair reverse{b.points, b.point_count, ties.data(), points_b, points_a, selection};
  find_ties(job, a, b, ties.data());
  comparison.over_distorted = measure_direction(job, reverse, GetReferenceNormal{normals});
  if (has_normals) store_nearest_normals(job, reverse, normals, received.data());

  const DirectedPair forward{a.points, a.point_count, ties.data(), points_a, points_b, selection};
  find_ties(job, b, a, ties.data());
  if (has_normals) transfer_normals(job, forward, normals, received.data());
  comparison.over_reference = measure_direction(job, forward, GetReceivedNormal{received.data()});
  return comparison;
}

}  // namespace pcqa::gpu
