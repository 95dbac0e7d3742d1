#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"
#include "core/metrics/compute_backend.h"

namespace pcqa::gpu {

struct DeviceOptions {
  // The default is four fifths of the free memory. The rest covers fragmentation.
  std::optional<std::uint64_t> memory_budget_bytes{};
  // Queries in each launch. This many fill an H100 several times, and take a few milliseconds.
  std::uint32_t chunk_size = 1 << 19;
};

// Admits jobs, in arrival order, to a device's streams and memory. Threads may share it.
//
// A job reserves all that it needs at once, its clouds included, and holds nothing while it waits.
// Between jobs a cloud stays on the device only as a cache entry, which any job may evict. Requests
// therefore cannot deadlock, however many references they keep.
class Device {
 public:
  Device(int ordinal, const DeviceOptions& options);

  std::uint32_t chunk_size() const { return chunk_size_; }
  DeviceStatistics get_statistics() const;

  // Runs `work`, which may use and modify the clouds of `copies`, and allocate `workspace_bytes`
  // more. If it throws, those clouds are cleared.
  void run_job(std::span<DeviceCopy* const> copies, std::uint64_t workspace_bytes,
               const Workers& workers, const std::function<void(Job&)>& work);

  void evict_copy(DeviceCopy& copy);

 private:
  Stream& admit_job(std::span<DeviceCopy* const> copies, std::uint64_t bytes,
                    const Workers& workers);
  void release_job(std::span<DeviceCopy* const> copies, std::uint64_t bytes, Stream& stream,
                   double busy_seconds);
  void remove_from_cache(DeviceCopy& copy);
  void record_error();

  const std::uint32_t chunk_size_;
  std::uint64_t budget_bytes_;
  std::list<Stream> streams_;

  mutable std::mutex mutex_;  // Guards the members below, and the clouds in `cache_`.
  std::condition_variable admission_changed_;
  std::list<std::uint64_t> waiting_bytes_;  // One for each waiting job.
  std::vector<Stream*> idle_streams_;
  std::list<DeviceCopy*> cache_;  // The least recently used is first.
  std::uint64_t running_bytes_ = 0;
  std::uint64_t cached_bytes_ = 0;
  double busy_seconds_ = 0;
  std::uint64_t error_count_ = 0;
};

}  // namespace pcqa::gpu

namespace pcqa {

// The cache entry of one host cloud.
class DeviceCopy {
 public:
  // Throws LimitError if `point_count` exceeds kMaxPointCount.
  DeviceCopy(std::shared_ptr<gpu::Device> device, std::uint64_t point_count);
  DeviceCopy(const DeviceCopy&) = delete;
  DeviceCopy& operator=(const DeviceCopy&) = delete;
  ~DeviceCopy() { device_->evict_copy(*this); }

  const gpu::Device& device() const { return *device_; }
  std::uint64_t bytes() const { return bytes_; }

  // Only for a job that was given this copy. It is empty at first, and after an eviction.
  gpu::DeviceCloud& cloud() { return cloud_; }

 private:
  const std::shared_ptr<gpu::Device> device_;
  const std::uint64_t bytes_;
  gpu::DeviceCloud cloud_;
};

}  // namespace pcqa
