#include "core/base/workers.h"

#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <ctime>
#include <exception>
#include <list>
#include <mutex>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "core/base/error.h"

namespace pcqa {
namespace {

using namespace std::chrono_literals;
using std::chrono::nanoseconds;
using std::chrono::steady_clock;

constexpr auto kTimeSlice = 4ms;
// How far a request's virtual time may lag. A new request starts with this credit, and runs first.
constexpr auto kMaxCredit = 20ms;
// Waiting threads poll for cancellation at this interval.
constexpr auto kPollInterval = 20ms;
// If no time slice starts during this many polls, the running items may be blocked on a request
// that has no slot. That request then runs without one. A pause of the whole process counts as one
// poll.
constexpr int kMaxStalledPollCount = 5;
// A request's weight falls from 1 to 1/kMaxCostFactor as its CPU time grows from 1 s to this many.
constexpr double kMaxCostFactor = 4;

nanoseconds get_thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return std::chrono::seconds(time.tv_sec) + nanoseconds(time.tv_nsec);
}

}  // namespace

// The CPU time of one request. The scheduler's mutex guards the first two members.
struct Workers::Account {
  nanoseconds cpu_time{};
  nanoseconds virtual_time{};  // CPU time divided by weight. The lowest runs next.
  std::atomic<nanoseconds::rep> offloaded_nanoseconds = 0;
};

// Weighted fair queueing of time slices. A thread runs items only while it holds one of `threads`
// slots. It is either the caller of the loop, or one of a bounded number of helper threads.
class WorkerPool::Scheduler {
 public:
  Scheduler(int threads, int spare_threads)
      : max_helper_count_(threads - 1 + spare_threads), free_slots_(threads) {}

  ~Scheduler() {
    {
      const std::lock_guard lock(mutex_);
      is_stopping_ = true;
      for (Runner& helper : helpers_) helper.wake_up.notify_one();
    }
    helper_threads_.clear();
  }

  // Whether this is a copy that fork() made, without the threads.
  bool is_inherited() const { return getpid() != process_id_; }

  nanoseconds get_cpu_time() {
    const std::lock_guard lock(mutex_);
    return cpu_time_;
  }

  static bool is_inside_item() { return current_runner != nullptr; }

  // Suspends the current item, if there is one, while other requests have priority.
  static void yield_if_slice_expired() {
    Runner* runner = current_runner;
    if (runner != nullptr && runner->scheduler->has_slice_expired(*runner)) {
      runner->scheduler->suspend(*runner);
    }
  }

  void run_loop(const Workers& workers, std::size_t count,
                const std::function<void(std::size_t)>& work) {
    Loop loop{.workers = workers, .account = *workers.account_, .count = count, .work = work};
    Runner& caller = loop.caller;
    caller.scheduler = this;

    std::unique_lock lock(mutex_);
    limit_credit(loop.account);
    const bool is_contended = !loops_.empty();
    loops_.push_back(&loop);
    if (is_contended) ++arrival_count_;
    dispatch();
    while (loop.runner_count > 0 || loop.has_unclaimed_items()) {
      if (caller.loop != nullptr) {
        run_slice(caller, lock);
      } else if (caller.wake_up.wait_for(lock, kPollInterval) == std::cv_status::timeout) {
        poll_cancellation(loop, lock);
        if (detect_stall(caller) && loop.runner_count == 0 && loop.has_unclaimed_items()) {
          add_runner(loop);
        }
      }
    }
    std::erase(loops_, &loop);
    lock.unlock();
    if (loop.exception) std::rethrow_exception(loop.exception);
  }

 private:
  struct Loop;

  // A thread that can run items.
  struct Runner {
    Scheduler* scheduler = nullptr;
    Loop* loop = nullptr;  // Null while idle.
    bool is_suspended = false;
    std::condition_variable wake_up{};
    steady_clock::time_point slice_end{};
    nanoseconds slice_start_cpu_time{};
    std::uint64_t seen_arrival_count = 0;
    std::uint64_t seen_grant_count = 0;
    int stalled_poll_count = 0;
  };

  // The state of one for_each, on its caller's stack.
  struct Loop {
    bool has_unclaimed_items() const { return next_item.load(std::memory_order_relaxed) < count; }

    bool try_claim(std::size_t& item) {
      item = next_item.load(std::memory_order_relaxed);
      while (item < count &&
             !next_item.compare_exchange_weak(item, item + 1, std::memory_order_relaxed)) {
      }
      return item < count;
    }

    void fail(std::exception_ptr error) {
      if (!exception) exception = std::move(error);
      next_item = count;
    }

    const Workers& workers;
    Workers::Account& account;
    const std::size_t count;
    const std::function<void(std::size_t)>& work;
    std::atomic<std::size_t> next_item = 0;
    std::size_t runner_count = 0;
    Runner caller{};
    std::exception_ptr exception{};
  };

  bool has_slice_expired(const Runner& runner) const {
    return arrival_count_.load(std::memory_order_relaxed) != runner.seen_arrival_count ||
           steady_clock::now() > runner.slice_end;
  }

  // All functions below require `mutex_`, except start_slice(), suspend() and run_helper().

  static void start_slice(Runner& runner) {
    runner.slice_end = steady_clock::now() + kTimeSlice;
    runner.slice_start_cpu_time = get_thread_cpu_time();
  }

  void limit_credit(Workers::Account& account) const {
    account.virtual_time = std::max(account.virtual_time, virtual_now_ - kMaxCredit);
  }

  void end_slice(Runner& runner) {
    const nanoseconds used = get_thread_cpu_time() - runner.slice_start_cpu_time;
    Workers::Account& account = runner.loop->account;
    const double cost_factor = std::clamp<double>(account.cpu_time / 1.0s, 1.0, kMaxCostFactor);
    cpu_time_ += used;
    account.cpu_time += used;
    limit_credit(account);
    account.virtual_time += std::chrono::duration_cast<nanoseconds>(used * cost_factor);
    // Without this term, a stream of new requests that each end within their credit would starve
    // all others.
    virtual_now_ += used / std::ssize(loops_);
    if (&runner != &runner.loop->caller) account.offloaded_nanoseconds += used.count();
    ++free_slots_;
  }

  void run_slice(Runner& runner, std::unique_lock<std::mutex>& lock) {
    Loop& loop = *runner.loop;
    lock.unlock();
    start_slice(runner);
    current_runner = &runner;
    std::exception_ptr error;
    try {
      for (std::size_t item = 0; loop.try_claim(item);) {
        loop.workers.throw_if_cancelled();
        loop.work(item);
        if (has_slice_expired(runner)) break;
      }
    } catch (...) {
      error = std::current_exception();
    }
    current_runner = nullptr;
    lock.lock();

    if (error) loop.fail(std::move(error));
    end_slice(runner);
    runner.loop = nullptr;
    if (&runner != &loop.caller) idle_helpers_.push_back(&runner);
    if (--loop.runner_count == 0 && !loop.has_unclaimed_items()) loop.caller.wake_up.notify_one();
    dispatch();
  }

  void suspend(Runner& runner) {
    std::unique_lock lock(mutex_);
    end_slice(runner);
    runner.is_suspended = true;
    suspended_.push_back(&runner);
    dispatch();
    while (!runner.wake_up.wait_for(lock, kPollInterval, [&] { return !runner.is_suspended; })) {
      poll_cancellation(*runner.loop, lock);
      const bool is_stalled = detect_stall(runner);
      if (runner.is_suspended && (runner.loop->exception || is_stalled)) resume(runner);
    }
    lock.unlock();
    start_slice(runner);
  }

  // Call once per poll.
  bool detect_stall(Runner& runner) const {
    const bool has_progressed =
        std::exchange(runner.seen_grant_count, grant_count_) != grant_count_;
    runner.stalled_poll_count = has_progressed ? 0 : runner.stalled_poll_count + 1;
    return runner.stalled_poll_count >= kMaxStalledPollCount;
  }

  static void poll_cancellation(Loop& loop, std::unique_lock<std::mutex>& lock) {
    std::exception_ptr error;
    lock.unlock();
    try {
      loop.workers.throw_if_cancelled();
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    if (error) loop.fail(std::move(error));
  }

  // Gives each free slot to the request with the lowest virtual time that can use it. Within one
  // request, a suspended item goes before a new one.
  void dispatch() {
    while (free_slots_ > 0) {
      Loop* next_loop = nullptr;
      for (Loop* loop : loops_) {
        if (can_add_runner(*loop) &&
            (next_loop == nullptr || get_virtual_time(loop) < get_virtual_time(next_loop))) {
          next_loop = loop;
        }
      }
      const auto next_runner = std::ranges::min_element(
          suspended_, {}, [](const Runner* runner) { return get_virtual_time(runner->loop); });
      if (next_runner != suspended_.end() &&
          (next_loop == nullptr ||
           get_virtual_time((*next_runner)->loop) <= get_virtual_time(next_loop))) {
        resume(**next_runner);
      } else if (next_loop != nullptr) {
        add_runner(*next_loop);
      } else {
        return;
      }
    }
  }

  static nanoseconds get_virtual_time(const Loop* loop) { return loop->account.virtual_time; }

  bool can_add_runner(const Loop& loop) const {
    return loop.has_unclaimed_items() && loop.runner_count < loop.count &&
           (loop.caller.loop == nullptr || !idle_helpers_.empty() ||
            helpers_.size() < max_helper_count_);
  }

  void add_runner(Loop& loop) {
    Runner* runner = &loop.caller;
    if (runner->loop != nullptr) {
      if (idle_helpers_.empty() && !try_start_helper()) return;
      // Last in, first out: a helper that has just ended its slice continues without sleeping.
      runner = idle_helpers_.back();
      idle_helpers_.pop_back();
    }
    runner->loop = &loop;
    ++loop.runner_count;
    grant_slot(*runner);
  }

  void resume(Runner& runner) {
    std::erase(suspended_, &runner);
    runner.is_suspended = false;
    grant_slot(runner);
  }

  void grant_slot(Runner& runner) {
    --free_slots_;
    virtual_now_ = std::max(virtual_now_, get_virtual_time(runner.loop));
    ++grant_count_;
    runner.seen_arrival_count = arrival_count_;
    runner.wake_up.notify_one();
  }

  // At the system's limit on threads, the pool continues with the helpers that it has.
  bool try_start_helper() {
    Runner& helper = helpers_.emplace_back(this);
    try {
      helper_threads_.emplace_back([this, &helper] { run_helper(helper); });
    } catch (const std::system_error&) {
      helpers_.pop_back();
      max_helper_count_ = helpers_.size();
      return false;
    }
    idle_helpers_.push_back(&helper);
    return true;
  }

  void run_helper(Runner& helper) {
    std::unique_lock lock(mutex_);
    while (true) {
      helper.wake_up.wait(lock, [&] { return helper.loop != nullptr || is_stopping_; });
      if (helper.loop == nullptr) return;
      run_slice(helper, lock);
    }
  }

  // Set while this thread runs an item.
  static inline thread_local Runner* current_runner = nullptr;

  const pid_t process_id_ = getpid();
  std::mutex mutex_;
  std::size_t max_helper_count_;
  int free_slots_;
  std::vector<Loop*> loops_;
  std::vector<Runner*> suspended_;
  std::list<Runner> helpers_;
  std::vector<Runner*> idle_helpers_;
  std::vector<std::jthread> helper_threads_;
  nanoseconds cpu_time_{};
  nanoseconds virtual_now_{};
  std::uint64_t grant_count_ = 0;
  // Counts the loops that started beside another. Each ends all current time slices.
  std::atomic<std::uint64_t> arrival_count_ = 0;
  bool is_stopping_ = false;
};

WorkerPool::WorkerPool(int threads) : WorkerPool(threads, threads) {}

WorkerPool::WorkerPool(int threads, int spare_threads)
    : threads_(std::max(threads, 1)),
      scheduler_(std::make_unique<Scheduler>(threads_, spare_threads)) {}

WorkerPool::~WorkerPool() {
  // A forked child has none of the threads that the destructor would join.
  if (scheduler_->is_inherited()) std::ignore = scheduler_.release();
}

nanoseconds WorkerPool::get_cpu_time() const { return scheduler_->get_cpu_time(); }

Workers::Workers(WorkerPool& pool, std::function<bool()> cancelled)
    : pool_(&pool), cancelled_(std::move(cancelled)), account_(std::make_shared<Account>()) {}

void Workers::throw_if_cancelled() const {
  if (cancelled_ && cancelled_()) throw Cancelled();
}

void Workers::check_cancelled() const {
  WorkerPool::Scheduler::yield_if_slice_expired();
  throw_if_cancelled();
}

void Workers::add_device_time(nanoseconds time) const {
  account_->offloaded_nanoseconds += time.count();
}

nanoseconds Workers::get_offloaded_time() const {
  return nanoseconds(account_->offloaded_nanoseconds.load());
}

void Workers::for_each(std::size_t count, const std::function<void(std::size_t)>& work) const {
  WorkerPool::Scheduler& scheduler = *pool_->scheduler_;
  if (count > 1 && !WorkerPool::Scheduler::is_inside_item() && !scheduler.is_inherited()) {
    return scheduler.run_loop(*this, count, work);
  }
  for (std::size_t item = 0; item < count; ++item) {
    check_cancelled();
    work(item);
  }
}

}  // namespace pcqa
