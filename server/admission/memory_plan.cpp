#include "server/admission/memory_plan.h"

#include <algorithm>
#include <stdexcept>

#include "core/engine/scorer.h"

namespace pcqa::server {
namespace {

// Code, built-in models, and freed memory that the heap has not yet returned.
constexpr std::uint64_t kProgramBytes = 32 * kMiB;
// The CUDA runtime, and 64 MiB of pinned transfer buffers.
constexpr std::uint64_t kGpuHostBytes = 512 * kMiB;
constexpr std::uint64_t kMinBudgetBytes = 48 * kMiB;
// The page pool gets a sixteenth of each whole step of the budget, so a small budget has none.
constexpr std::uint64_t kPagePoolStepBytes = 256 * kMiB;
constexpr std::uint64_t kMaxPagePoolBytes = 256 * kMiB;

}  // namespace

MemoryPlan::MemoryPlan(std::uint64_t budget, std::size_t requested_calls, int requested_threads,
                       bool has_gpu) {
  const std::uint64_t gpu_bytes = has_gpu ? kGpuHostBytes : 0;
  if (budget < kMinBudgetBytes + gpu_bytes) {
    throw std::runtime_error("--memory-budget must be at least " +
                             format_size(kMinBudgetBytes + gpu_bytes));
  }
  const std::uint64_t available = budget - kProgramBytes - gpu_bytes;
  // On a machine with many cores, threads would otherwise use all of a small budget.
  const std::uint64_t thread_bytes = Scorer::estimate_thread_bytes();
  const int total_threads =
      std::clamp<std::uint64_t>(available / 4 / thread_bytes, 1, 2 * requested_threads - 1);
  threads = std::min(total_threads, requested_threads);
  spare_threads = total_threads - threads;
  page_pool_bytes =
      std::min(available / kPagePoolStepBytes * (kPagePoolStepBytes / 16), kMaxPagePoolBytes);
  capacity = available - page_pool_bytes - (total_threads - 1) * thread_bytes;
  max_calls = std::min<std::size_t>(requested_calls, capacity / 3 / kCallBytes);
  // A full queue must leave call slots for small requests that can run at once.
  max_queued = max_calls - max_calls / 4;
  const std::uint64_t work = capacity - max_calls * kCallBytes;
  express_pool_bytes = work / 8;
  main_pool_bytes = work - express_pool_bytes;
}

}  // namespace pcqa::server
