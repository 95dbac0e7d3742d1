#include "core/cuda/cuda_backend.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <utility>

#include "core/cuda/evaluators.h"
#include "core/cuda/kernels/merge.h"
#include "core/metrics/pointpca2/pointpca2.h"
#include "core/metrics/psnr/comparison.h"
#include "core/metrics/psnr/psnr.h"

namespace pcqa::gpu {
namespace {

// Whether each parameter that is not in `supported` has its default value.
bool has_only_parameters(const MetricInfo& info, const Parameters& parameters,
                         std::initializer_list<std::string_view> supported) {
  return std::ranges::all_of(info.parameters, [&](const ParameterInfo& parameter) {
    return std::ranges::contains(supported, parameter.name) ||
           parameters.at(std::string(parameter.name)) == parameter.default_value;
  });
}

// Keeps the normal of each position's first occurrence.
void reorder_normals(Job& job, const MergedPoints& merged, Cloud& cloud, const Workers& workers) {
  constexpr std::size_t kPointsPerTask = 1UZ << 16;
  LargeArray<Normal> normals(merged.points.size());
  Normal* next = normals.data();
  job.download_slices(merged.source_indices.data(), normals.size(),
                      [&](std::span<const std::uint32_t> indices) {
                        workers.for_each_range(indices.size(), kPointsPerTask,
                                               [&](std::size_t begin, std::size_t end) {
                                                 for (std::size_t i = begin; i < end; ++i)
                                                   next[i] = cloud.normals[indices[i]];
                                               });
                        next += indices.size();
                      });
  cloud.normals = std::move(normals);
}

void download_merged_cloud(Job& job, const MergedPoints& merged, MergedCloud& cloud,
                           const Workers& workers) {
  cloud.bounds = merged.bounds;
  cloud.has_integer_coordinates = merged.has_integer_coordinates;
  cloud.duplicates = cloud.points.size() - merged.points.size();
  cloud.points.resize(merged.points.size());
  job.download(merged.points.data(), cloud.points.size(), cloud.points.data());
  cloud.duplicate_groups.resize(merged.duplicate_groups.size());
  job.download(merged.duplicate_groups.data(), cloud.duplicate_groups.size(),
               cloud.duplicate_groups.data());
  if (!cloud.normals.empty()) reorder_normals(job, merged, cloud, workers);
}

class CudaBackend final : public ComputeBackend {
 public:
  CudaBackend(int ordinal, const DeviceOptions& options)
      : ordinal_(ordinal), device_(std::make_shared<Device>(ordinal, options)) {}

  std::string get_device_name() const override { return fmt::format("cuda:{}", ordinal_); }

  std::unique_ptr<Metric> create_metric(const MetricInfo& info,
                                        const Parameters& parameters) override {
    if (&info == &kPointPca2 && has_only_parameters(info, parameters, {"k", "sample"})) {
      return create_pointpca2(parameters, std::bind_front(evaluate_pointpca2, device_));
    }
    if (&info == &kPsnr &&
        has_only_parameters(info, parameters,
                            {"peak", "reflectance_peak", "mse_space", "per_direction"})) {
      return create_psnr(parameters, std::bind_front(evaluate_psnr, device_));
    }
    return nullptr;
  }

  bool evaluates_on_device(const MetricInfo& info, const MetricInput& input) const override {
    return &info != &kPsnr || !psnr::has_reflectance(input);
  }

  DeviceMergedCloud merge_duplicates(Cloud cloud, const Workers& workers) override {
    // The kernels do not average reflectance.
    if (cloud.points.empty() || !cloud.reflectance.empty()) {
      return {pcqa::merge_duplicates(std::move(cloud), workers), nullptr};
    }
    const std::size_t point_count = cloud.points.size();
    DeviceMergedCloud result{{std::move(cloud)},
                             std::make_shared<DeviceCopy>(device_, point_count)};
    device_->run_job(std::array{result.device_copy.get()},
                     estimate_merge_workspace_bytes(point_count), workers, [&](Job& job) {
                       MergedPoints merged =
                           merge_points(job, job.upload(result.cloud.points.data(), point_count));
                       download_merged_cloud(job, merged, result.cloud, workers);
                       result.device_copy->cloud().points = std::move(merged.points);
                     });
    return result;
  }

  bool is_healthy() const override { return get_statistics().error_count == 0; }

  DeviceStatistics get_statistics() const override { return device_->get_statistics(); }

 private:
  const int ordinal_;
  const std::shared_ptr<Device> device_;
};

}  // namespace

std::shared_ptr<ComputeBackend> create_cuda_backend(int ordinal, const DeviceOptions& options) {
  return std::make_shared<CudaBackend>(ordinal, options);
}

}  // namespace pcqa::gpu
