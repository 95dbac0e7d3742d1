#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/cuda/device_array.h"
#include "core/cuda/stream.h"

namespace pcqa {
class Workers;
}

namespace pcqa::gpu {

// One request's exclusive use of a stream. Each function that waits for the device throws Cancelled
// if the request is cancelled meanwhile.
class Job {
 public:
  Job(Stream& stream, const Workers& workers, std::uint32_t chunk_size)
      : stream_(stream), workers_(workers), chunk_size_(chunk_size) {}

  // The largest number of queries that one launch should search.
  std::uint32_t chunk_size() const { return chunk_size_; }
  double busy_seconds() const { return busy_seconds_; }

  // For enqueueing. It starts a batch, unless one is open.
  Stream& get_stream();

  // Waits for all enqueued operations.
  void synchronize();

  template <typename T>
  DeviceArray<T> allocate(std::size_t count) {
    return {stream_, count};
  }

  // Each byte of the array is `value`.
  template <typename T>
  DeviceArray<T> allocate_filled(std::size_t count, std::uint8_t value) {
    DeviceArray<T> array = allocate<T>(count);
    if (count > 0) get_stream().fill_bytes(array.data(), value, count * sizeof(T));
    return array;
  }

  template <typename T>
  DeviceArray<T> upload(const T* source, std::size_t count) {
    DeviceArray<T> array = allocate<T>(count);
    upload_bytes(source, count * sizeof(T), array.data());
    return array;
  }

  template <typename T>
  void download(const T* source, std::size_t count, T* destination) {
    download_bytes(source, count * sizeof(T), destination);
  }

  template <typename T>
  T download_value(const T* source) {
    T value;
    download(source, 1, &value);
    return value;
  }

  // Calls `consume(std::span<const T>)` for consecutive slices, with no allocation on the host.
  template <typename T, typename Consume>
  void download_slices(const T* source, std::size_t count, const Consume& consume) {
    constexpr std::size_t kSliceSize = Stream::kStagingBytes / sizeof(T);
    for (std::size_t first = 0; first < count; first += kSliceSize) {
      const std::size_t size = std::min(kSliceSize, count - first);
      get_stream().copy_to_staging(source + first, size * sizeof(T));
      synchronize();
      consume(std::span(reinterpret_cast<const T*>(stream_.staging_buffer()), size));
    }
  }

 private:
  void upload_bytes(const void* source, std::size_t bytes, void* destination);
  void download_bytes(const void* source, std::size_t bytes, void* destination);

  Stream& stream_;
  const Workers& workers_;
  std::uint32_t chunk_size_;
  bool has_open_batch_ = false;
  double busy_seconds_ = 0;
};

}  // namespace pcqa::gpu
