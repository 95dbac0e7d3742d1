#pragma once

#include <cstdint>
#include <ctime>
#include <stop_token>

#include "core/base/workers.h"
#include "server/clock.h"
#include "server/config/settings.h"

namespace pcqa::server {

// Returns --compute-timeout for `task_count` tasks (metrics, alignment, an error map) on clouds
// with `point_count` points in total.
Duration get_compute_timeout(const Settings& settings, std::uint64_t point_count, int task_count);

// Limits one computation. It expires when both the elapsed time and the CPU and device time exceed
// the timeout, so waiting for other requests does not count. Construct it on the calling thread of
// the computation.
class ComputeTimer {
 public:
  ComputeTimer(WorkerPool& pool, std::stop_token stop, Duration timeout);
  ComputeTimer(const ComputeTimer&) = delete;
  ComputeTimer& operator=(const ComputeTimer&) = delete;

  // Runs `compute`. Throws a RequestError on expiry, and Cancelled after a stop request.
  void run(const std::function<void(const Workers&)>& compute) const;

 private:
  bool has_expired() const;

  const std::stop_token stop_;
  const Duration timeout_;
  const Clock::time_point start_ = Clock::now();
  const clockid_t caller_clock_;
  const Duration caller_start_cpu_time_;
  const Workers workers_;
};

}  // namespace pcqa::server
