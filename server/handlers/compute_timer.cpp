#include "server/handlers/compute_timer.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "server/config/units.h"
#include "server/request_error.h"

namespace pcqa::server {
namespace {

constexpr Seconds kBaseComputeTimeout{10};
constexpr Seconds kMaxComputeTimeout{1e9};  // Within the range of Duration.
// About 100 times the CPU time of PointPCA2 with AVX2.
constexpr Seconds kComputeTimeoutPerPoint{50e-6};
// Above this size the default grows quadratically, as metrics with a fixed radius do with density.
constexpr double kMaxLinearPointCount = 4e6;
// PCL's search takes about 30 times as long as the default one.
constexpr double kPclSearchFactor = 30;

clockid_t get_thread_cpu_clock() {
  clockid_t clock{};
  pthread_getcpuclockid(pthread_self(), &clock);
  return clock;
}

Duration read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

Duration get_compute_timeout(const Settings& settings, std::uint64_t point_count, int task_count) {
  const double search_factor =
      settings.get_search_backend() == SearchBackend::kPcl ? kPclSearchFactor : 1;
  const double factor = search_factor * std::max(1.0, point_count / kMaxLinearPointCount);
  return settings.compute_timeout.value_or(std::chrono::round<std::chrono::seconds>(
      std::min(kMaxComputeTimeout,
               kBaseComputeTimeout + kComputeTimeoutPerPoint * factor * point_count * task_count)));
}

ComputeTimer::ComputeTimer(WorkerPool& pool, std::stop_token stop, Duration timeout)
    : stop_(std::move(stop)),
      timeout_(timeout),
      caller_clock_(get_thread_cpu_clock()),
      caller_start_cpu_time_(read_clock(caller_clock_)),
      workers_(pool, [this] { return stop_.stop_requested() || has_expired(); }) {}

void ComputeTimer::run(const std::function<void(const Workers&)>& compute) const {
  try {
    compute(workers_);
  } catch (const Cancelled&) {
    if (stop_.stop_requested()) throw;
    throw RequestError(RequestStatus::kComputeTimeout,
                       "the computation exceeded the server's --compute-timeout of " +
                           format_duration(timeout_) + "; the geometry may be degenerate");
  }
}

bool ComputeTimer::has_expired() const {
  return Clock::now() - start_ > timeout_ &&
         read_clock(caller_clock_) - caller_start_cpu_time_ + workers_.get_offloaded_time() >
             timeout_;
}

}  // namespace pcqa::server
