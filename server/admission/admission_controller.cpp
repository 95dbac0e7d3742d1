#include "server/admission/admission_controller.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.h"
#include "server/request_error.h"

namespace pcqa::server {

AdmissionController::AdmissionController(const MemoryPlan& plan, Duration yield_after)
    : plan_(plan), yield_after_(yield_after) {}

AdmissionLoad AdmissionController::get_load() const {
  const std::lock_guard lock(mutex_);
  return {calls_, running_, queue_.size(),
          calls_ * kCallBytes + main_.reserved_bytes + express_.reserved_bytes};
}

void AdmissionController::start_draining() {
  const std::lock_guard lock(mutex_);
  draining_ = true;
  process_queue();
}

bool AdmissionController::is_draining() const {
  const std::lock_guard lock(mutex_);
  return draining_;
}

// Whether `more_bytes` outside the main pool fit now, and will once the head has that pool.
bool AdmissionController::fits_beside_queue_head(std::uint64_t more_bytes) const {
  const std::uint64_t main =
      std::max(main_.reserved_bytes, queue_.empty() ? 0 : queue_.front()->bytes);
  return calls_ * kCallBytes + express_.reserved_bytes + main + more_bytes <= plan_.capacity;
}

// Whether `allocation` could hold `bytes` in `pool`, instead of its current allocation.
bool AdmissionController::fits_in_pool(const MemoryPool& pool, const Allocation& allocation,
                                       std::uint64_t bytes) const {
  const auto get_bytes_of_others = [&](const MemoryPool& in) {
    return in.reserved_bytes - (allocation.pool == &in ? allocation.bytes : 0);
  };
  const std::uint64_t others = get_bytes_of_others(pool);
  if (&pool == &express_) {
    return others + bytes <= plan_.express_pool_bytes &&
           fits_beside_queue_head(others + bytes - pool.reserved_bytes);
  }
  return (others == 0 || others + bytes <= plan_.main_pool_bytes) &&
         calls_ * kCallBytes + get_bytes_of_others(express_) + others + bytes <= plan_.capacity;
}

void AdmissionController::set_allocation(Allocation& allocation, MemoryPool* pool,
                                         std::uint64_t bytes, bool running) {
  if (allocation.pool != nullptr) allocation.pool->reserved_bytes -= allocation.bytes;
  if (pool != nullptr) pool->reserved_bytes += bytes;
  running_ = running_ - (allocation.running ? 1 : 0) + (running ? 1 : 0);
  allocation = {.bytes = bytes, .pool = pool, .running = running};
}

void AdmissionController::remove_from_queue(Allocation& allocation) {
  if (&allocation == queue_.front()) head_since_ = Clock::now();
  std::erase(queue_, &allocation);
  allocation.queued = false;
  queue_changed_.notify_all();
}

bool AdmissionController::try_admit_next() {
  const auto admit = [&](Allocation& allocation, MemoryPool& pool) {
    if (!fits_in_pool(pool, allocation, allocation.bytes)) return false;
    remove_from_queue(allocation);
    set_allocation(allocation, &pool, allocation.bytes, true);
    return true;
  };
  return !queue_.empty() &&
         (admit(*queue_.front(), main_) ||
          admit(**std::ranges::min_element(queue_, {}, &Allocation::bytes), express_));
}

void AdmissionController::process_queue() {
  while (try_admit_next()) {
  }
  // Rejects the newest calls, also if their network buffers would block the head indefinitely.
  while (!queue_.empty() && (draining_ || queue_.size() > plan_.max_queued ||
                             queue_.size() * kCallBytes + queue_.front()->bytes > plan_.capacity)) {
    remove_from_queue(*queue_.back());
  }
}

MemoryReservation::MemoryReservation(AdmissionController& admission) : admission_(admission) {
  const std::lock_guard lock(admission_.mutex_);
  if (admission_.calls_ == admission_.plan_.max_calls ||
      !admission_.fits_beside_queue_head(kCallBytes)) {
    admission_.call_slot_requested_ = true;
    throw RequestError(RequestStatus::kBusy, "the server is busy: it has no free call slot");
  }
  ++admission_.calls_;
}

MemoryReservation::~MemoryReservation() {
  const std::lock_guard lock(admission_.mutex_);
  admission_.set_allocation(allocation_, nullptr, 0, false);
  --admission_.calls_;
  admission_.call_slot_requested_ = false;
  admission_.process_queue();
}

void MemoryReservation::check_within_budget(std::uint64_t bytes) const {
  if (bytes <= get_max_bytes()) return;
  throw LimitError(fmt::format(
      "too large for this server: it needs {} of memory, and --memory-budget leaves {} for a call",
      format_size(bytes), format_size(get_max_bytes() / kMiB * kMiB)));
}

void MemoryReservation::reserve(std::uint64_t bytes, const std::stop_token& stop) {
  check_within_budget(bytes);
  std::unique_lock lock(admission_.mutex_);
  if (allocation_.pool != nullptr)
    throw std::logic_error("reserve() was called on a non-empty reservation");
  allocation_ = {.bytes = bytes, .queued = true};
  if (admission_.queue_.empty()) admission_.head_since_ = Clock::now();
  admission_.queue_.push_back(&allocation_);
  admission_.process_queue();

  if (!admission_.queue_changed_.wait(lock, stop, [&] { return !allocation_.queued; })) {
    admission_.remove_from_queue(allocation_);
    admission_.process_queue();
    throw Cancelled();
  }
  if (allocation_.pool != nullptr) return;
  throw admission_.draining_
      ? RequestError::make_shutdown_error()
      : RequestError(RequestStatus::kBusy, "the server is busy: its queue is full");
}

bool MemoryReservation::try_resize(std::uint64_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  return resize_locked(bytes);
}

bool MemoryReservation::try_resize_if_uncontended(std::uint64_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  return (bytes <= allocation_.bytes || admission_.queue_.empty()) && resize_locked(bytes);
}

bool MemoryReservation::resize_locked(std::uint64_t bytes) {
  AdmissionController::MemoryPool* pool = allocation_.pool;
  if (bytes > allocation_.bytes && !admission_.fits_in_pool(*pool, allocation_, bytes)) {
    pool = &admission_.main_;
    if (!admission_.fits_in_pool(*pool, allocation_, bytes)) return false;
  }
  admission_.set_allocation(allocation_, pool, bytes, true);
  admission_.process_queue();
  return true;
}

std::uint64_t MemoryReservation::get_cache_allowance() const {
  const std::lock_guard lock(admission_.mutex_);
  const std::uint64_t limit = admission_.plan_.main_pool_bytes / 4 * 3;
  const std::uint64_t used = admission_.main_.reserved_bytes +
                             (allocation_.pool == &admission_.main_ ? 0 : allocation_.bytes);
  return admission_.queue_.empty() ? limit - std::min(used, limit) : 0;
}

bool MemoryReservation::is_queue_empty() const {
  const std::lock_guard lock(admission_.mutex_);
  return admission_.queue_.empty();
}

bool MemoryReservation::is_call_slot_requested() const {
  const std::lock_guard lock(admission_.mutex_);
  return admission_.call_slot_requested_;
}

void MemoryReservation::mark_idle(std::uint64_t bytes) {
  const std::lock_guard lock(admission_.mutex_);
  admission_.set_allocation(allocation_, allocation_.pool, std::min(bytes, allocation_.bytes),
                            false);
  admission_.process_queue();
}

bool MemoryReservation::is_preempted() const {
  const std::lock_guard lock(admission_.mutex_);
  if (admission_.call_slot_requested_ && !allocation_.running) return true;
  if (admission_.queue_.empty()) return false;
  const bool blocks_queue_head =
      allocation_.pool == &admission_.main_ || !admission_.fits_beside_queue_head(0);
  return blocks_queue_head && Clock::now() - admission_.head_since_ >= admission_.yield_after_;
}

}  // namespace pcqa::server
