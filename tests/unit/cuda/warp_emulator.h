// Lets a C++ compiler build the kernels of core/cuda. Include it before them.
//
// A warp is 32 fibers that switch at each warp-level operation, and warps run one after another.
// That checks the kernels' logic and their convergence, but cannot show races between warps.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <functional>
#include <source_location>

#include "core/cuda/job.h"

namespace pcqa::test {

using LaneValues = std::array<std::uint64_t, 32>;

// Waits for all lanes, and returns each lane's `value`. Ends the process if the lanes diverge.
const LaneValues& exchange_lane_values(std::uint64_t value, std::source_location location);

void run_emulated_threads(std::uint32_t thread_count,
                          const std::function<void(std::uint32_t)>& body);

}  // namespace pcqa::test

// These are CUDA's names.
#define __device__
#define __shared__ static thread_local

struct EmulatedThreadIndex {
  std::uint32_t x;
};
inline thread_local EmulatedThreadIndex threadIdx;

using CallSite = std::source_location;

inline void __syncwarp(CallSite site = CallSite::current()) {
  pcqa::test::exchange_lane_values(0, site);
}

template <std::unsigned_integral T>
T __shfl_sync(std::uint32_t /*mask*/, T value, int lane, CallSite site = CallSite::current()) {
  return static_cast<T>(pcqa::test::exchange_lane_values(value, site)[lane % 32U]);
}

template <std::unsigned_integral T>
T __shfl_xor_sync(std::uint32_t mask, T value, int lane_mask, CallSite site = CallSite::current()) {
  return __shfl_sync(mask, value, threadIdx.x % 32 ^ lane_mask, site);
}

inline std::uint32_t __ballot_sync(std::uint32_t /*mask*/, bool predicate,
                                   CallSite site = CallSite::current()) {
  const std::uint64_t bit = std::uint64_t{predicate} << threadIdx.x % 32;
  std::uint64_t bits = 0;
  for (const std::uint64_t value : pcqa::test::exchange_lane_values(bit, site)) bits |= value;
  return bits;
}

inline std::uint32_t __reduce_min_sync(std::uint32_t /*mask*/, std::uint32_t value,
                                       CallSite site = CallSite::current()) {
  return std::ranges::min(pcqa::test::exchange_lane_values(value, site));
}

inline int __popc(std::uint32_t bits) { return std::popcount(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }

template <typename T>
void atomicAdd(T* address, std::type_identity_t<T> value) {
  *address += value;
}

template <typename T>
void atomicMin(T* address, std::type_identity_t<T> value) {
  *address = std::min(*address, value);
}

template <typename T>
void atomicMax(T* address, std::type_identity_t<T> value) {
  *address = std::max(*address, value);
}

namespace pcqa::gpu {

template <typename Body>
void launch_threads(Job& job, std::uint32_t thread_count, const Body& body) {
  test::run_emulated_threads(thread_count, std::cref(body));
  job.get_stream().check_launch();
}

}  // namespace pcqa::gpu
