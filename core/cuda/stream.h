// The part of the CUDA runtime that the back end uses. core/cuda/driver implements it, and the unit
// tests substitute an emulator. A failed call throws DeviceError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace pcqa::gpu {

// Initialises the device with this ordinal, and returns its free memory in bytes.
std::uint64_t initialise_device(int ordinal);

// An in-order queue of device operations. One thread at a time may enqueue, except for deallocate.
class Stream {
 public:
  static constexpr std::size_t kStagingBytes = std::size_t{8} << 20;

  explicit Stream(int ordinal);
  ~Stream();

  // Each thread must call it before it enqueues.
  void select_device();

  void* allocate(std::size_t bytes);
  void deallocate(void* memory) noexcept;
  void fill_bytes(void* memory, std::uint8_t value, std::size_t bytes);

  // kStagingBytes of pinned host memory, through which all copies go.
  std::byte* staging_buffer();
  void copy_from_staging(void* destination, std::size_t bytes);
  void copy_to_staging(const void* source, std::size_t bytes);

  // Two events enclose each batch of operations.
  void record_batch_start();
  void record_batch_end();
  bool is_batch_complete();
  double get_batch_seconds();

  // A word of device memory. While it is not 0, kernels return early.
  const std::uint32_t* abort_flag() const;
  // Sets the flag, waits until the stream is empty, and clears the flag.
  void abort_kernels();

  // The cudaStream_t.
  void* native_handle();
  // Throws if the calling thread's last kernel launch failed.
  void check_launch();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pcqa::gpu
