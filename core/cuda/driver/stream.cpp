#include "core/cuda/stream.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>

#include <new>
#include <type_traits>

#include "core/cuda/driver/status.h"
#include "core/metrics/compute_backend.h"

namespace pcqa::gpu {

template <auto Destroy>
struct HandleDeleter {
  void operator()(auto* handle) const { Destroy(handle); }
};

template <typename Handle, auto Destroy>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Handle>, HandleDeleter<Destroy>>;

void check_status(cudaError_t status, const char* operation) {
  if (status == cudaSuccess) return;
  throw DeviceError(fmt::format("{} failed: {} ({})", operation, cudaGetErrorString(status),
                                cudaGetErrorName(status)));
}

std::uint64_t initialise_device(int ordinal) {
  int driver_version = 0;
  check_status(cudaDriverGetVersion(&driver_version), "cudaDriverGetVersion");
  if (driver_version == 0) throw DeviceError("no CUDA driver is installed");
  int device_count = 0;
  check_status(cudaGetDeviceCount(&device_count), "cudaGetDeviceCount");
  if (ordinal >= device_count) {
    throw DeviceError(fmt::format("the highest CUDA device number here is {}", device_count - 1));
  }
  cudaDeviceProp properties{};
  check_status(cudaGetDeviceProperties(&properties, ordinal), "cudaGetDeviceProperties");
  if (properties.major < 8) {
    throw DeviceError(fmt::format("the {} has compute capability {}.{}, and 8.0 is the minimum",
                                  properties.name, properties.major, properties.minor));
  }
  check_status(cudaSetDevice(ordinal), "cudaSetDevice");

  // By default the pool returns its free memory to the driver at each synchronisation. With this
  // threshold it keeps enough for several ordinary requests.
  cudaMemPool_t pool = nullptr;
  check_status(cudaDeviceGetDefaultMemPool(&pool, ordinal), "cudaDeviceGetDefaultMemPool");
  std::uint64_t threshold = std::uint64_t{4} << 30;
  check_status(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold),
               "cudaMemPoolSetAttribute");

  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check_status(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  return free_bytes;
}

struct Stream::State {
  int ordinal = 0;
  UniqueHandle<cudaStream_t, cudaStreamDestroy> stream;
  UniqueHandle<cudaStream_t, cudaStreamDestroy> abort_stream;  // Overtakes `stream`.
  UniqueHandle<cudaEvent_t, cudaEventDestroy> batch_start, batch_end;
  UniqueHandle<void*, cudaFreeHost> staging_buffer;
  UniqueHandle<void*, cudaFree> abort_flag;

  // A copy needs no multiprocessor, so it completes while kernels occupy all of them.
  void write_abort_flag(std::uint32_t value) const {
    check_status(cudaMemcpyAsync(abort_flag.get(), &value, sizeof value, cudaMemcpyHostToDevice,
                                 abort_stream.get()),
                 "cudaMemcpyAsync");
    check_status(cudaStreamSynchronize(abort_stream.get()), "cudaStreamSynchronize");
  }
};

Stream::Stream(int ordinal) : state_(std::make_unique<State>()) {
  state_->ordinal = ordinal;
  select_device();
  for (auto* stream : {&state_->stream, &state_->abort_stream}) {
    check_status(cudaStreamCreateWithFlags(std::out_ptr(*stream), cudaStreamNonBlocking),
                 "cudaStreamCreateWithFlags");
  }
  for (auto* event : {&state_->batch_start, &state_->batch_end}) {
    check_status(cudaEventCreate(std::out_ptr(*event)), "cudaEventCreate");
  }
  check_status(cudaMallocHost(std::out_ptr(state_->staging_buffer), kStagingBytes),
               "cudaMallocHost");
  check_status(cudaMalloc(std::out_ptr(state_->abort_flag), sizeof(std::uint32_t)), "cudaMalloc");
  state_->write_abort_flag(0);
}

Stream::~Stream() { cudaSetDevice(state_->ordinal); }

void Stream::select_device() { check_status(cudaSetDevice(state_->ordinal), "cudaSetDevice"); }

void* Stream::allocate(std::size_t bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMallocAsync(&memory, bytes, state_->stream.get());
  if (status == cudaErrorMemoryAllocation) {
    // Another user of the device has taken part of the budget. The device itself is still usable.
    cudaGetLastError();
    throw std::bad_alloc();
  }
  check_status(status, "cudaMallocAsync");
  return memory;
}

// These calls fail only after a device error, which the next checked call reports.
void Stream::deallocate(void* memory) noexcept {
  cudaSetDevice(state_->ordinal);
  cudaFreeAsync(memory, state_->stream.get());
}

void Stream::fill_bytes(void* memory, std::uint8_t value, std::size_t bytes) {
  check_status(cudaMemsetAsync(memory, value, bytes, state_->stream.get()), "cudaMemsetAsync");
}

std::byte* Stream::staging_buffer() {
  return static_cast<std::byte*>(state_->staging_buffer.get());
}

void Stream::copy_from_staging(void* destination, std::size_t bytes) {
  check_status(cudaMemcpyAsync(destination, staging_buffer(), bytes, cudaMemcpyHostToDevice,
                               state_->stream.get()),
               "cudaMemcpyAsync");
}

void Stream::copy_to_staging(const void* source, std::size_t bytes) {
  check_status(cudaMemcpyAsync(staging_buffer(), source, bytes, cudaMemcpyDeviceToHost,
                               state_->stream.get()),
               "cudaMemcpyAsync");
}

void Stream::record_batch_start() {
  check_status(cudaEventRecord(state_->batch_start.get(), state_->stream.get()), "cudaEventRecord");
}

void Stream::record_batch_end() {
  check_status(cudaEventRecord(state_->batch_end.get(), state_->stream.get()), "cudaEventRecord");
}

bool Stream::is_batch_complete() {
  const cudaError_t status = cudaEventQuery(state_->batch_end.get());
  if (status == cudaErrorNotReady) {
    cudaGetLastError();  // So that check_launch cannot report this status.
    return false;
  }
  check_status(status, "a CUDA kernel or copy");
  return true;
}

double Stream::get_batch_seconds() {
  float milliseconds = 0;
  check_status(
      cudaEventElapsedTime(&milliseconds, state_->batch_start.get(), state_->batch_end.get()),
      "cudaEventElapsedTime");
  return milliseconds / 1e3;
}

const std::uint32_t* Stream::abort_flag() const {
  return static_cast<const std::uint32_t*>(state_->abort_flag.get());
}

void Stream::abort_kernels() {
  state_->write_abort_flag(1);
  check_status(cudaStreamSynchronize(state_->stream.get()), "a CUDA kernel or copy");
  state_->write_abort_flag(0);
}

void* Stream::native_handle() { return state_->stream.get(); }

void Stream::check_launch() { check_status(cudaGetLastError(), "a CUDA kernel launch"); }

}  // namespace pcqa::gpu
