#include "core/cuda/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <exception>

#include "core/base/error.h"

namespace pcqa::gpu {
namespace {

// Enough for some jobs to copy on the host while others run kernels.
constexpr int kStreamCount = 8;

// For the arrays whose size does not depend on the point counts.
constexpr std::uint64_t kJobOverheadBytes = 64 << 10;

constexpr std::chrono::milliseconds kCancellationPollInterval(2);

}  // namespace

Device::Device(int ordinal, const DeviceOptions& options)
    : chunk_size_(options.chunk_size),
      budget_bytes_(options.memory_budget_bytes.value_or(initialise_device(ordinal) / 5 * 4)) {
  for (int i = 0; i < kStreamCount; ++i) idle_streams_.push_back(&streams_.emplace_back(ordinal));
}

DeviceStatistics Device::get_statistics() const {
  const std::scoped_lock lock(mutex_);
  return {busy_seconds_, budget_bytes_, running_bytes_ + cached_bytes_, error_count_};
}

void Device::run_job(std::span<DeviceCopy* const> copies, std::uint64_t workspace_bytes,
                     const Workers& workers, const std::function<void(Job&)>& work) {
  std::uint64_t bytes = workspace_bytes + kJobOverheadBytes;
  for (const DeviceCopy* copy : copies) bytes += copy->bytes();
  if (bytes > budget_bytes_) {
    throw LimitError(
        fmt::format("the clouds need {} MiB of device memory, and the device's budget is {} MiB",
                    (bytes >> 20) + 1, budget_bytes_ >> 20));
  }

  Stream& stream = admit_job(copies, bytes, workers);
  Job job(stream, workers, chunk_size_);
  std::exception_ptr exception;
  try {
    try {
      stream.select_device();
      work(job);
      job.synchronize();
    } catch (const DeviceError&) {
      throw;
    } catch (...) {
      stream.abort_kernels();
      throw;
    }
  } catch (const DeviceError&) {
    record_error();
    exception = std::current_exception();
  } catch (...) {
    exception = std::current_exception();
  }
  if (exception) {
    for (DeviceCopy* copy : copies) copy->cloud() = {};
  }
  release_job(copies, bytes, stream, job.busy_seconds());
  if (exception) std::rethrow_exception(exception);
}

void Device::evict_copy(DeviceCopy& copy) {
  const std::scoped_lock lock(mutex_);
  remove_from_cache(copy);
  copy.cloud() = {};
}

Stream& Device::admit_job(std::span<DeviceCopy* const> copies, std::uint64_t bytes,
                          const Workers& workers) {
  std::unique_lock lock(mutex_);
  const auto position = waiting_bytes_.insert(waiting_bytes_.end(), bytes);
  const auto leave_queue = [&] {
    waiting_bytes_.erase(position);
    admission_changed_.notify_all();
  };
  const auto can_start = [&] {
    return position == waiting_bytes_.begin() && !idle_streams_.empty() &&
           running_bytes_ + bytes <= budget_bytes_;
  };
  while (!admission_changed_.wait_for(lock, kCancellationPollInterval, can_start)) {
    lock.unlock();
    try {
      workers.check_cancelled();
    } catch (...) {
      lock.lock();
      leave_queue();
      throw;
    }
    lock.lock();
  }
  leave_queue();
  if (error_count_ > 0) throw DeviceError("the CUDA device failed during an earlier request");

  for (DeviceCopy* copy : copies) remove_from_cache(*copy);
  running_bytes_ += bytes;
  while (running_bytes_ + cached_bytes_ > budget_bytes_) {
    DeviceCopy& oldest = *cache_.front();
    remove_from_cache(oldest);
    oldest.cloud() = {};
  }
  Stream& stream = *idle_streams_.back();
  idle_streams_.pop_back();
  return stream;
}

void Device::release_job(std::span<DeviceCopy* const> copies, std::uint64_t bytes, Stream& stream,
                         double busy_seconds) {
  const std::scoped_lock lock(mutex_);
  for (DeviceCopy* copy : copies) {
    if (copy->cloud().points.empty() || std::ranges::contains(cache_, copy)) continue;
    cache_.push_back(copy);
    cached_bytes_ += copy->bytes();
  }
  running_bytes_ -= bytes;
  busy_seconds_ += busy_seconds;
  idle_streams_.push_back(&stream);
  admission_changed_.notify_all();
}

void Device::remove_from_cache(DeviceCopy& copy) {
  if (cache_.remove(&copy) > 0) cached_bytes_ -= copy.bytes();
}

void Device::record_error() {
  const std::scoped_lock lock(mutex_);
  ++error_count_;
}

}  // namespace pcqa::gpu

namespace pcqa {

DeviceCopy::DeviceCopy(std::shared_ptr<gpu::Device> device, std::uint64_t point_count)
    : device_(std::move(device)), bytes_(gpu::DeviceCloud::estimate_bytes(point_count)) {
  if (point_count > gpu::kMaxPointCount) {
    throw LimitError(fmt::format("the cloud has {} points, and the limit on a CUDA device is {}",
                                 point_count, gpu::kMaxPointCount));
  }
}

}  // namespace pcqa
