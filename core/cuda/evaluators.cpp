#include "core/cuda/evaluators.h"

#include <algorithm>
#include <array>
#include <span>

#include "core/cuda/kernels/bvh.h"
#include "core/cuda/kernels/pointpca2.h"
#include "core/cuda/kernels/psnr.h"
#include "core/metrics/psnr/comparison.h"
#include "core/search/nearest/tie_search.h"

namespace pcqa::gpu {
namespace {

static_assert(TieList::kCapacity == kMaxTies);

DeviceCopy& get_device_copy(const std::shared_ptr<Device>& device, PreparedCloud& cloud) {
  std::shared_ptr<DeviceCopy>& copy = cloud.device_copy();
  if (!copy || &copy->device() != device.get()) {
    copy = std::make_shared<DeviceCopy>(device, cloud.cloud().points.size());
  }
  return *copy;
}

void upload_if_absent(Job& job, std::span<const Point> points, DeviceCloud& cloud) {
  if (cloud.points.empty()) cloud.points = job.upload(points.data(), points.size());
}

void index_if_absent(Job& job, std::span<const Point> points, DeviceCloud& cloud) {
  upload_if_absent(job, points, cloud);
  if (cloud.bvh_points.empty()) build_bvh(job, cloud);
}

std::size_t get_larger_point_count(const MetricInput& input) {
  return std::max(input.reference.cloud().points.size(), input.distorted.cloud().points.size());
}

void notify_observer(const SampleObserver& observer, std::span<const PointSamples> rows,
                     const Workers& workers) {
  constexpr std::size_t kRowsPerTask = 2048;
  workers.for_each_range(rows.size(), kRowsPerTask, [&](std::size_t begin, std::size_t end) {
    for (const PointSamples& row : rows.subspan(begin, end - begin))
      observer(row.rank, row.samples);
  });
}

}  // namespace

std::vector<double> evaluate_pointpca2(const std::shared_ptr<Device>& device,
                                       const MetricInput& input, std::size_t k,
                                       const CloudIndex* sample, const Workers& workers) {
  DeviceCopy& reference = get_device_copy(device, input.reference);
  DeviceCopy& distorted = get_device_copy(device, input.distorted);
  const std::span<const Point> query_points =
      sample != nullptr ? sample->points() : input.reference.cloud().points;
  const std::size_t chunk_size = std::min<std::size_t>(device->chunk_size(), query_points.size());
  const std::uint64_t workspace_bytes =
      (sample != nullptr ? DeviceCloud::estimate_bytes(query_points.size()) : 0) +
      std::max(estimate_bvh_workspace_bytes(get_larger_point_count(input)),
               estimate_pointpca2_workspace_bytes(chunk_size, k, input.observer != nullptr));
  const Aabbf pooled_bounds = input.reference.get_inlier_extent(workers).bounds;

  std::vector<double> means;
  device->run_job(std::array{&reference, &distorted}, workspace_bytes, workers, [&](Job& job) {
    index_if_absent(job, input.reference.cloud().points, reference.cloud());
    upload_if_absent(job, input.distorted.cloud().points, distorted.cloud());
    const bool has_equal_geometry = input.distorted.shares_geometry();
    if (!has_equal_geometry)
      index_if_absent(job, input.distorted.cloud().points, distorted.cloud());
    DeviceCloud sampled_queries;
    if (sample != nullptr) index_if_absent(job, query_points, sampled_queries);

    PointPca2Arguments arguments{sample != nullptr ? sampled_queries : reference.cloud(),
                                 reference.cloud(),
                                 distorted.cloud(),
                                 has_equal_geometry,
                                 static_cast<std::uint32_t>(k),
                                 input.channels,
                                 pooled_bounds,
                                 {}};
    if (input.observer) {
      arguments.observer = [&](std::span<const PointSamples> rows) {
        notify_observer(input.observer, rows, workers);
      };
    }
    means = compute_pointpca2_means(job, arguments);
  });
  return means;
}

psnr::Comparison evaluate_psnr(const std::shared_ptr<Device>& device, const MetricInput& input,
                               const psnr::Options& options, const Workers& workers) {
  // Reflectance depends on the traversal order of pc_error's k-d tree.
  if (psnr::has_reflectance(input)) return psnr::compare_clouds(input, options, workers);
  const PsnrSelection selection{input.channels != Channels::kColourOnly,
                                psnr::has_point_to_plane(input, options),
                                input.channels != Channels::kGeometryOnly, options.mse_space};
  const MergedCloud& host_reference = input.reference.cloud();
  const MergedCloud& host_distorted = input.distorted.cloud();
  DeviceCopy& reference = get_device_copy(device, input.reference);
  DeviceCopy& distorted = get_device_copy(device, input.distorted);
  const std::uint64_t workspace_bytes = std::max(
      estimate_bvh_workspace_bytes(get_larger_point_count(input)),
      estimate_psnr_workspace_bytes(host_reference.points.size(), host_distorted.points.size()));

  psnr::Comparison comparison{};
  device->run_job(std::array{&reference, &distorted}, workspace_bytes, workers, [&](Job& job) {
    index_if_absent(job, host_reference.points, reference.cloud());
    index_if_absent(job, host_distorted.points, distorted.cloud());
    if (selection.has_point_to_plane && reference.cloud().normals.empty()) {
      prepare_normals(job, host_reference.normals, reference.cloud());
    }
    comparison =
        compare_psnr_clouds(job, {reference.cloud(), host_reference.duplicate_groups},
                            {distorted.cloud(), host_distorted.duplicate_groups}, selection);
  });
  return comparison;
}

}  // namespace pcqa::gpu
