#include "tests/unit/cuda/warp_emulator.h"

#include <boost/context/fiber.hpp>
#include <cstdlib>
#include <iostream>

#include "core/cuda/kernels/warp.cuh"

namespace pcqa::test {
namespace {

using boost::context::fiber;
using gpu::kWarpSize;

// The lanes form a ring, and each switches directly to the next.
struct EmulatedWarp {
  std::array<fiber, kWarpSize> lanes;
  fiber launcher;
  fiber* suspending = nullptr;  // Receives the fiber that is being switched from.

  // Two buffers alternate: a lane reads the previous exchange while lower lanes write the next.
  std::array<LaneValues, 2> values{};
  std::size_t exchange_count = 0;
  std::uint32_t line = 0;  // Of the call that lane 0 waits in.

  void switch_fiber(fiber& from, fiber& to) {
    suspending = &from;
    fiber previous = std::move(to).resume();
    *suspending = std::move(previous);
  }
};

thread_local EmulatedWarp* current_warp = nullptr;

}  // namespace

const LaneValues& exchange_lane_values(std::uint64_t value, std::source_location location) {
  EmulatedWarp& warp = *current_warp;
  const std::uint32_t thread = threadIdx.x;
  const std::uint32_t lane = thread % kWarpSize;
  if (lane == 0) warp.line = location.line();
  if (warp.line != location.line()) {
    std::cerr << location.file_name() << ':' << location.line() << ": lane " << lane
              << " diverged from lane 0, which waits at line " << warp.line << '\n';
    std::abort();
  }
  LaneValues& values = warp.values[warp.exchange_count % 2];
  values[lane] = value;
  if (lane == kWarpSize - 1) ++warp.exchange_count;
  warp.switch_fiber(warp.lanes[lane], warp.lanes[(lane + 1) % kWarpSize]);
  threadIdx.x = thread;
  return values;
}

void run_emulated_threads(std::uint32_t thread_count,
                          const std::function<void(std::uint32_t)>& body) {
  // CUDA rejects an empty grid.
  if (thread_count == 0) std::abort();
  EmulatedWarp warp;
  current_warp = &warp;
  const auto run_lane = [&](std::uint32_t lane, fiber&& previous) {
    *warp.suspending = std::move(previous);
    for (std::uint32_t first = 0; first < thread_count; first += kWarpSize) {
      threadIdx.x = (first + lane) % gpu::kBlockSize;
      if (first + lane < thread_count) body(first + lane);
      __syncwarp();
    }
    warp.suspending = &warp.lanes[lane];
    return std::move(lane + 1 < kWarpSize ? warp.lanes[lane + 1] : warp.launcher);
  };
  for (std::uint32_t lane = 0; lane < kWarpSize; ++lane) {
    warp.lanes[lane] =
        fiber([&, lane](fiber&& previous) { return run_lane(lane, std::move(previous)); });
  }
  warp.switch_fiber(warp.launcher, warp.lanes[0]);
  current_warp = nullptr;
}

}  // namespace pcqa::test
