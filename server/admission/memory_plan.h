#pragma once

#include <cstddef>
#include <cstdint>

#include "server/config/units.h"

namespace pcqa::server {

inline constexpr std::uint64_t kMaxMessageBytes = 4 * kMiB;
// While a message of up to this size, a usual chunk, is decoded, the next one is received.
inline constexpr std::uint64_t kReadAheadBytes = kMiB + 64;
// Upper bound on the buffers of one open call, even while it waits: those two messages,
// HTTP/2's window of 64 KiB and a thread's stack.
inline constexpr std::uint64_t kCallBytes = kMaxMessageBytes + kMiB + kMiB / 4;

// The partition of a memory budget.
struct MemoryPlan {
  // Throws std::runtime_error if the budget is too small to serve anything.
  MemoryPlan(std::uint64_t budget, std::size_t requested_calls, int requested_threads,
             bool has_gpu = false);

  // Returns the maximum reservation of one call.
  std::uint64_t get_max_bytes() const { return capacity - kCallBytes; }

  int threads;
  int spare_threads;              // See WorkerPool.
  std::uint64_t page_pool_bytes;  // See PagePool.
  // The budget, less the program itself, the page pool and the working memory of all threads but
  // one. Each call reserves that of one thread.
  std::uint64_t capacity;
  std::size_t max_calls;
  std::size_t max_queued;
  // The sizes of the two pools for decoding and scoring, with max_calls calls open.
  std::uint64_t main_pool_bytes;
  std::uint64_t express_pool_bytes;
};

}  // namespace pcqa::server
