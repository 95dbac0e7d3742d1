// Kernel launches and warp-level helpers. Kernels synchronise only within a warp, so a CPU can
// emulate them one warp at a time.
#pragma once

#include <bit>
#include <cstdint>

#include "core/cuda/device_cloud.h"
#include "core/cuda/job.h"
#include "core/math/scalar.h"

namespace pcqa::gpu {

inline constexpr std::uint32_t kAllLanes = 0xFFFF'FFFF;
inline constexpr std::uint32_t kBlockSize = 128;
inline constexpr std::uint32_t kWarpsPerBlock = kBlockSize / kWarpSize;

constexpr std::uint32_t divide_rounding_up(std::uint32_t count, std::uint32_t divisor) {
  return (count + divisor - 1) / divisor;
}

__device__ inline std::uint32_t get_lane() { return threadIdx.x % kWarpSize; }

// All lanes must call it, and all get the same result.
__device__ inline bool is_aborted(const volatile std::uint32_t* abort_flag) {
  return __ballot_sync(kAllLanes, *abort_flag != 0) != 0;
}

#ifdef __CUDACC__

template <typename Body>
__global__ void __launch_bounds__(kBlockSize)
    run_threads(const __grid_constant__ Body body, std::uint32_t thread_count,
                const std::uint32_t* abort_flag) {
  const std::uint32_t index = blockIdx.x * kBlockSize + threadIdx.x;
  if (!is_aborted(abort_flag) && index < thread_count) body(index);
}

// Enqueues `body(index)` for each index below `thread_count`, which must be positive. The tests'
// emulator has its own definition.
template <typename Body>
void launch_threads(Job& job, std::uint32_t thread_count, const Body& body) {
  Stream& stream = job.get_stream();
  run_threads<<<divide_rounding_up(thread_count, kBlockSize), kBlockSize, 0,
                static_cast<cudaStream_t>(stream.native_handle())>>>(body, thread_count,
                                                                     stream.abort_flag());
  stream.check_launch();
}

#endif

// The same with `thread_count` rounded up to whole warps, for a body with warp-level operations.
template <typename Body>
void launch_whole_warps(Job& job, std::uint32_t thread_count, const Body& body) {
  launch_threads(job, divide_rounding_up(thread_count, kWarpSize) * kWarpSize, body);
}

// A butterfly reduction in a fixed order. With a commutative `combine`, all lanes get the result.
template <typename T, typename Combine>
__device__ T reduce_warp(T value, const Combine& combine) {
  struct WordArray {
    std::uint32_t words[sizeof(T) / sizeof(std::uint32_t)];
  };
#pragma unroll
  for (int distance = kWarpSize / 2; distance > 0; distance /= 2) {
    auto other = std::bit_cast<WordArray>(value);
    for (std::uint32_t& word : other.words) word = __shfl_xor_sync(kAllLanes, word, distance);
    value = combine(value, std::bit_cast<T>(other));
  }
  return value;
}

// Device arrays are aligned, so this is one 16-byte load.
PCQA_HOST_DEVICE inline Point load_point(const Point* points, std::uint32_t index) {
  const RankedPoint record = reinterpret_cast<const RankedPoint*>(points)[index];
  return std::bit_cast<Point>(record);
}

}  // namespace pcqa::gpu
