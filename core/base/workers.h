#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>

namespace pcqa {

// The threads that all requests share, in time slices of a few milliseconds. Concurrent requests
// get equal CPU time, except that one which has used several seconds gets a quarter of a new one's.
//
// After fork(), the child may create new pools. An inherited pool runs on the calling thread alone.
class WorkerPool {
 public:
  // At most `threads` items run at once.
  explicit WorkerPool(int threads);
  // `spare_threads`, by default `threads`, replace those whose items are suspended. At most
  // `threads - 1 + spare_threads` items are in progress, plus one for each calling thread.
  WorkerPool(int threads, int spare_threads);
  ~WorkerPool();

  int threads() const { return threads_; }

  // The CPU time of all parallel loops so far.
  std::chrono::nanoseconds get_cpu_time() const;

 private:
  friend class Workers;
  class Scheduler;

  int threads_;
  std::unique_ptr<Scheduler> scheduler_;
};

// One request's use of the pool. Copies count as the same request.
class Workers {
 public:
  // `cancelled` is polled between items and by check_cancelled(), from any thread.
  explicit Workers(WorkerPool& pool, std::function<bool()> cancelled = {});

  int threads() const { return pool_->threads(); }

  // Throws Cancelled if the request was cancelled. Inside an item, it first suspends the thread
  // while other requests have priority. Call it at least once a millisecond in a long item.
  void check_cancelled() const;

  // Returns the time spent for this request outside its calling threads: the CPU time of the pool's
  // own threads, plus the total of add_device_time().
  std::chrono::nanoseconds get_offloaded_time() const;
  void add_device_time(std::chrono::nanoseconds time) const;

  // Runs `work(i)` for each i below `count`, on the calling thread and the pool's. The first
  // exception, or Cancelled, stops the loop and is rethrown here. A loop inside an item runs on
  // that item's thread, so an item may be a whole small request.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& work) const;

  // Runs `work(begin, end)` over 0..count, cut at the multiples of `step` whatever the number of
  // threads.
  template <typename Work>
  void for_each_range(std::size_t count, std::size_t step, const Work& work) const {
    for_each((count + step - 1) / step,
             [&](std::size_t i) { work(i * step, std::min(count, (i + 1) * step)); });
  }

  // For items of `get_size(i)` points, which have loops of their own. Small items share the pool,
  // and each large one then gets all of it.
  template <typename GetSize, typename Work>
  void for_each_by_size(std::size_t count, const GetSize& get_size, const Work& work) const {
    constexpr std::size_t kMinLargeSize = 1UZ << 17;
    for_each_range(count, 4, [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) {
        if (get_size(i) < kMinLargeSize) work(i);
      }
    });
    for (std::size_t i = 0; i < count; ++i) {
      if (get_size(i) >= kMinLargeSize) work(i);
    }
  }

 private:
  friend class WorkerPool::Scheduler;
  struct Account;

  void throw_if_cancelled() const;

  WorkerPool* pool_;
  std::function<bool()> cancelled_;
  std::shared_ptr<Account> account_;
};

}  // namespace pcqa
