#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <mutex>
#include <stop_token>

#include "server/admission/memory_plan.h"
#include "server/clock.h"

namespace pcqa::server {

struct AdmissionLoad {
  std::size_t calls = 0;
  std::size_t running = 0;
  std::size_t queued = 0;
  std::uint64_t reserved_bytes = 0;
};

// Keeps the memory reserved by all calls within the budget.
//
// The main pool serves the queue strictly in order, so a large request is always admitted; one
// that is larger than the pool runs alone in it. The express pool serves the smallest first, from
// memory that the head of the queue will not need. Only a call that holds nothing may wait, so
// there is no deadlock.
class AdmissionController {
 public:
  AdmissionController(const MemoryPlan& plan, Duration yield_after);

  AdmissionLoad get_load() const;

  // Fails the queued calls, and from now on any that would have to queue.
  void start_draining();
  bool is_draining() const;

 private:
  friend class MemoryReservation;

  struct MemoryPool {
    std::uint64_t reserved_bytes = 0;
  };

  struct Allocation {
    std::uint64_t bytes = 0;  // Reserved in `pool`; requested if `pool` is null.
    MemoryPool* pool = nullptr;
    bool queued = false;
    bool running = false;
  };

  bool fits_beside_queue_head(std::uint64_t more_bytes) const;
  bool fits_in_pool(const MemoryPool& pool, const Allocation& allocation,
                    std::uint64_t bytes) const;
  void set_allocation(Allocation& allocation, MemoryPool* pool, std::uint64_t bytes, bool running);
  void remove_from_queue(Allocation& allocation);
  bool try_admit_next();
  void process_queue();

  const MemoryPlan plan_;
  const Duration yield_after_;
  mutable std::mutex mutex_;
  std::condition_variable_any queue_changed_;
  std::deque<Allocation*> queue_;
  Clock::time_point head_since_;
  MemoryPool main_;
  MemoryPool express_;
  std::size_t calls_ = 0;
  std::size_t running_ = 0;
  bool draining_ = false;
  bool call_slot_requested_ = false;  // A call was rejected, and no call has ended since.
};

// One call's slot in the server, and its reserved memory. Not thread-safe.
class MemoryReservation {
 public:
  // Throws a busy RequestError if no more calls can be open.
  explicit MemoryReservation(AdmissionController& admission);
  MemoryReservation(const MemoryReservation&) = delete;
  MemoryReservation& operator=(const MemoryReservation&) = delete;
  ~MemoryReservation();

  std::uint64_t bytes() const { return allocation_.bytes; }
  std::uint64_t get_max_bytes() const { return admission_.plan_.get_max_bytes(); }

  // Throws LimitError if `bytes` would not fit even in an idle server.
  void check_within_budget(std::uint64_t bytes) const;

  // The first reservation, and the only one that waits. Throws LimitError, Cancelled, or a
  // RequestError that tells the caller to retry.
  void reserve(std::uint64_t bytes, const std::stop_token& stop);

  // Changes the reservation if the memory is available now. Shrinking always succeeds.
  bool try_resize(std::uint64_t bytes);

  // Like try_resize(), for optional memory: the reservation never grows while calls are queued.
  bool try_resize_if_uncontended(std::uint64_t bytes);

  // Returns how much this reservation may grow for a cache: 0 while calls are queued, and otherwise
  // what leaves a quarter of the main pool for new calls.
  std::uint64_t get_cache_allowance() const;

  bool is_queue_empty() const;

  // Whether a new call was rejected for lack of a call slot, and no call has ended since.
  bool is_call_slot_requested() const;

  // Keeps at most `bytes`, and counts as idle until the next resize.
  void mark_idle(std::uint64_t bytes);

  // Whether this call must end at its next opportunity: it has blocked the head of the queue for
  // `yield_after`, or it is idle while new calls are rejected for lack of a slot.
  bool is_preempted() const;

 private:
  bool resize_locked(std::uint64_t bytes);

  AdmissionController& admission_;
  AdmissionController::Allocation allocation_;
};

}  // namespace pcqa::server
