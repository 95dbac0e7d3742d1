#include "core/cuda/job.h"

#include <chrono>
#include <cstring>
#include <thread>

#include "core/base/workers.h"

namespace pcqa::gpu {
namespace {

// One thread copies at a fraction of the bandwidth of the PCIe link.
void copy_in_parallel(const std::byte* source, std::size_t bytes, std::byte* destination,
                      const Workers& workers) {
  constexpr std::size_t kBytesPerTask = 1UZ << 20;
  const auto copy_range = [&](std::size_t begin, std::size_t end) {
    std::memcpy(destination + begin, source + begin, end - begin);
  };
  if (bytes <= kBytesPerTask) return copy_range(0, bytes);
  workers.for_each_range(bytes, kBytesPerTask, copy_range);
}

}  // namespace

Stream& Job::get_stream() {
  if (!has_open_batch_) stream_.record_batch_start();
  has_open_batch_ = true;
  return stream_;
}

// CUDA's own waits have no timeout, so they could not notice a cancellation.
void Job::synchronize() {
  using Clock = std::chrono::steady_clock;
  // Many batches are shorter than the shortest sleep.
  constexpr std::chrono::microseconds kSpinDuration(200);
  constexpr std::chrono::microseconds kPollInterval(20);
  workers_.check_cancelled();
  if (!has_open_batch_) return;
  stream_.record_batch_end();
  const Clock::time_point spin_deadline = Clock::now() + kSpinDuration;
  while (!stream_.is_batch_complete()) {
    workers_.check_cancelled();
    const Clock::time_point now = Clock::now();
    if (now < spin_deadline) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(kPollInterval);
      // Reported during the batch, so that a compute timeout can interrupt it.
      workers_.add_device_time(Clock::now() - now);
    }
  }
  has_open_batch_ = false;
  busy_seconds_ += stream_.get_batch_seconds();
}

void Job::upload_bytes(const void* source, std::size_t bytes, void* destination) {
  for (std::size_t offset = 0; offset < bytes; offset += Stream::kStagingBytes) {
    const std::size_t size = std::min(Stream::kStagingBytes, bytes - offset);
    copy_in_parallel(static_cast<const std::byte*>(source) + offset, size, stream_.staging_buffer(),
                     workers_);
    get_stream().copy_from_staging(static_cast<std::byte*>(destination) + offset, size);
    synchronize();
  }
}

void Job::download_bytes(const void* source, std::size_t bytes, void* destination) {
  auto* next = static_cast<std::byte*>(destination);
  download_slices(static_cast<const std::byte*>(source), bytes,
                  [&](std::span<const std::byte> slice) {
                    copy_in_parallel(slice.data(), slice.size(), next, workers_);
                    next += slice.size();
                  });
}

}  // namespace pcqa::gpu
