#include "server/admission/admission_controller.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>
#include <memory>
#include <random>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "server/handlers/stream_memory.h"
#include "server/request_error.h"

namespace pcqa::server {
namespace {

template <typename Action>
RequestStatus run_and_get_status(const Action& action) {
  try {
    action();
    return RequestStatus::kOk;
  } catch (const std::exception&) {
    return RequestError::from_current_exception().status();
  }
}

// A call that asks for memory on a thread of its own, and releases its slot when that fails.
class AsyncCaller {
 public:
  // Returns once the call is queued, admitted or refused.
  AsyncCaller(AdmissionController& admission, std::uint64_t bytes)
      : reservation_(std::make_unique<MemoryReservation>(admission)) {
    const std::size_t queued = admission.get_load().queued;
    result_ = std::async(std::launch::async, [this, bytes] {
      const RequestStatus status =
          run_and_get_status([&] { reservation_->reserve(bytes, stop_.get_token()); });
      if (status != RequestStatus::kOk) reservation_.reset();
      return status;
    });
    while (is_waiting() && admission.get_load().queued == queued) std::this_thread::yield();
  }
  ~AsyncCaller() { cancel(); }

  bool is_waiting() const { return result_.wait_for(Duration()) != std::future_status::ready; }
  RequestStatus status() const { return result_.get(); }
  MemoryReservation& reservation() { return *reservation_; }
  void cancel() { stop_.request_stop(); }
  void release() { reservation_.reset(); }

 private:
  std::unique_ptr<MemoryReservation> reservation_;
  std::stop_source stop_;
  std::shared_future<RequestStatus> result_;
};

class AdmissionTest : public testing::Test {
 protected:
  const MemoryPlan plan{1024 * kMiB, 8, 1};
  const std::uint64_t large = plan.main_pool_bytes * 2 / 3;
  AdmissionController admission{plan, Duration::zero()};
};

TEST(MemoryPlanTest, AcceptsTheMinimumBudgetAndRejectsLess) {
  const MemoryPlan plan(48 * kMiB, 256, 64);
  EXPECT_GE(plan.max_queued, 1);
  EXPECT_EQ(plan.threads, 1);
  EXPECT_EQ(plan.max_calls * kCallBytes + plan.main_pool_bytes + plan.express_pool_bytes,
            plan.capacity);
  EXPECT_THROW(MemoryPlan(47 * kMiB, 256, 64), std::runtime_error);
}

TEST(MemoryPlanTest, SetsAsideAPagePoolOnlyFromALargeBudget) {
  EXPECT_EQ(MemoryPlan(256 * kMiB, 8, 1).page_pool_bytes, 0);
  const MemoryPlan plan(1024 * kMiB, 8, 1);
  EXPECT_EQ(plan.page_pool_bytes, 48 * kMiB);
  EXPECT_EQ(plan.capacity, (1024 - 32 - 48) * kMiB);
  EXPECT_EQ(MemoryPlan(65536 * kMiB, 8, 1).page_pool_bytes, 256 * kMiB);
}

TEST_F(AdmissionTest, ReservationAboveTheBudgetIsOverLimit) {
  EXPECT_EQ(AsyncCaller(admission, plan.get_max_bytes() + 1).status(), RequestStatus::kOverLimit);
  EXPECT_EQ(AsyncCaller(admission, plan.get_max_bytes()).status(), RequestStatus::kOk);
}

TEST_F(AdmissionTest, ALargeCallIsNotStarvedByLaterOnesThatWouldFit) {
  AsyncCaller first(admission, large);
  AsyncCaller second(admission, large);
  AsyncCaller medium(admission, plan.main_pool_bytes / 4);
  EXPECT_EQ(admission.get_load().queued, 2);
  first.release();
  EXPECT_EQ(second.status(), RequestStatus::kOk);
  EXPECT_EQ(medium.status(), RequestStatus::kOk);
}

TEST_F(AdmissionTest, SmallCallBypassesTheQueueWithoutDelayingItsHead) {
  AsyncCaller first(admission, plan.main_pool_bytes);
  AsyncCaller second(admission, plan.main_pool_bytes);
  AsyncCaller small(admission, plan.express_pool_bytes);
  EXPECT_EQ(small.status(), RequestStatus::kOk);
  EXPECT_FALSE(small.reservation().is_preempted());
  first.release();
  EXPECT_EQ(second.status(), RequestStatus::kOk);
}

TEST_F(AdmissionTest, AFullQueueRefusesLargeCallsButNotSmallOnes) {
  std::vector<std::unique_ptr<AsyncCaller>> callers;
  for (std::size_t i = 0; i <= plan.max_queued; ++i) {
    callers.push_back(std::make_unique<AsyncCaller>(admission, large));
  }
  EXPECT_EQ(AsyncCaller(admission, large).status(), RequestStatus::kBusy);
  AsyncCaller small(admission, kMiB);
  EXPECT_EQ(small.status(), RequestStatus::kOk);
  EXPECT_EQ(run_and_get_status([&] { MemoryReservation one_too_many(admission); }),
            RequestStatus::kBusy);
}

TEST_F(AdmissionTest, QueuedCallBuffersDoNotBlockTheLargestCall) {
  AsyncCaller first(admission, large);
  AsyncCaller second(admission, large);
  MemoryReservation late(admission);
  AsyncCaller largest(admission, plan.get_max_bytes());
  auto refused = std::async([&] { return run_and_get_status([&] { late.reserve(large, {}); }); });
  while (admission.get_load().queued < 3) std::this_thread::yield();
  first.release();
  EXPECT_EQ(refused.get(), RequestStatus::kBusy);
  EXPECT_EQ(run_and_get_status([&] { MemoryReservation newcomer(admission); }),
            RequestStatus::kBusy);
  EXPECT_TRUE(largest.is_waiting());
}

TEST_F(AdmissionTest, CancellingTheQueueHeadAdmitsTheNextCall) {
  AsyncCaller first(admission, large);
  AsyncCaller head(admission, large);
  AsyncCaller next(admission, plan.main_pool_bytes / 4);
  head.cancel();
  EXPECT_EQ(head.status(), RequestStatus::kCancelled);
  EXPECT_EQ(next.status(), RequestStatus::kOk);
}

TEST_F(AdmissionTest, AdmittedCallNeverWaitsAndIsPreempted) {
  AsyncCaller holder(admission, large);
  ASSERT_EQ(holder.status(), RequestStatus::kOk);
  EXPECT_FALSE(holder.reservation().is_preempted());
  EXPECT_THROW(holder.reservation().reserve(large, {}), std::logic_error);

  AsyncCaller waiter(admission, large);
  EXPECT_TRUE(holder.reservation().is_preempted());
  EXPECT_FALSE(holder.reservation().try_resize_if_uncontended(large + 1));
  EXPECT_TRUE(holder.reservation().try_resize(large + 1));
  holder.reservation().mark_idle(kMiB);
  EXPECT_EQ(waiter.status(), RequestStatus::kOk);
  EXPECT_EQ(admission.get_load().running, 1);
  EXPECT_FALSE(holder.reservation().try_resize(large));
}

TEST_F(AdmissionTest, DrainingFailsOnlyTheCallsThatWouldWait) {
  AsyncCaller running(admission, large);
  AsyncCaller queued(admission, large);
  admission.start_draining();
  EXPECT_EQ(queued.status(), RequestStatus::kUnavailable);
  EXPECT_EQ(AsyncCaller(admission, large).status(), RequestStatus::kUnavailable);
  EXPECT_EQ(AsyncCaller(admission, kMiB).status(), RequestStatus::kOk);
}

TEST_F(AdmissionTest, ManyThreadsNeverDeadlockOrExceedTheBudget) {
  std::atomic<bool> exceeded = false;
  const auto run_calls = [&](int seed) {
    std::mt19937_64 random(seed);
    const auto draw_size = [&] { return 1 + random() % (plan.get_max_bytes() >> (random() % 8)); };
    const auto run_call = [&] {
      MemoryReservation reservation(admission);
      reservation.reserve(draw_size(), {});
      for (int step = 0; step < 3; ++step) {
        if (admission.get_load().reserved_bytes > plan.capacity) exceeded = true;
        std::this_thread::sleep_for(std::chrono::microseconds(20));
        if (!reservation.try_resize(draw_size())) reservation.mark_idle(draw_size());
      }
    };
    for (int served = 0; served < 50; std::this_thread::sleep_for(std::chrono::microseconds(200))) {
      served += run_and_get_status(run_call) == RequestStatus::kOk ? 1 : 0;
    }
  };
  std::vector<std::jthread> threads(12);
  for (int i = 0; i < 12; ++i) threads[i] = std::jthread(run_calls, i);
  threads.clear();
  EXPECT_FALSE(exceeded);
  EXPECT_EQ(admission.get_load().reserved_bytes, 0);
  EXPECT_EQ(admission.get_load().running, 0);
}

// A point costs 1 MiB to score here.
std::uint64_t estimate_bytes(std::uint64_t reference, std::uint64_t distorted) {
  return (reference + distorted) * kMiB;
}

CloudHeader make_header(std::uint64_t points, std::uint64_t decode_mebibytes) {
  return {.format = {}, .points = points, .decode_bytes = decode_mebibytes * kMiB};
}

TEST_F(AdmissionTest, StreamReservesMemoryForCloudsInFlight) {
  MemoryReservation reservation(admission);
  StreamMemory memory(reservation, estimate_bytes, 0);
  memory.reserve_reference(make_header(80, 20), {});
  EXPECT_EQ(reservation.bytes(), (80 + 90) * kMiB);
  memory.reserve_distorted(make_header(200, 50));
  EXPECT_EQ(reservation.bytes(), (80 + 200) * kMiB);
  memory.start_distorted();
  EXPECT_TRUE(memory.try_reserve_overlapped(make_header(8, 2)));
  EXPECT_EQ(reservation.bytes(), (80 + 200 + 2) * kMiB);
  memory.reserve_distorted(make_header(8, 2));
  EXPECT_EQ(reservation.bytes(), (80 + 90) * kMiB);
  memory.mark_idle();
  EXPECT_EQ(reservation.bytes(), 80 * kMiB);
  EXPECT_THROW(memory.reserve_distorted(make_header(1000, 2)), LimitError);
}

TEST_F(AdmissionTest, ReservationFollowsAnEstimatedPointCount) {
  MemoryReservation reservation(admission);
  StreamMemory memory(reservation, estimate_bytes, 0);
  memory.reserve_reference(make_header(8, 1), {});
  memory.resize_reference(make_header(160, 1));
  EXPECT_EQ(reservation.bytes(), (160 + 180) * kMiB);
  memory.resize_reference(make_header(80, 1));
  EXPECT_EQ(reservation.bytes(), (80 + 90) * kMiB);
  EXPECT_THROW(memory.resize_reference(make_header(2000, 1)), LimitError);
  const AsyncCaller other(admission, large);
  EXPECT_EQ(run_and_get_status([&] { memory.resize_reference(make_header(500, 1)); }),
            RequestStatus::kBusy);
}

TEST_F(AdmissionTest, CacheUsesFreeMemoryAndYieldsIt) {
  MemoryReservation reservation(admission);
  StreamMemory memory(reservation, estimate_bytes, 0);
  int release_count = 0;
  memory.set_cache_release_handler([&] { ++release_count; });
  memory.reserve_reference(make_header(80, 20), {});
  memory.grow_cache(100 * kMiB);
  memory.reserve_distorted(make_header(80, 20));
  EXPECT_EQ(reservation.bytes(), (80 + 90 + 100) * kMiB);
  memory.grow_cache(plan.capacity);
  EXPECT_EQ(reservation.bytes(), plan.main_pool_bytes / 4 * 3);

  memory.reserve_distorted(make_header(800, 20));
  EXPECT_EQ(release_count, 1);
  EXPECT_EQ(reservation.bytes(), (80 + 800) * kMiB);

  memory.reserve_distorted(make_header(80, 20));
  memory.grow_cache(plan.capacity);
  const AsyncCaller queued(admission, large);
  EXPECT_TRUE(queued.is_waiting());
  memory.release_cache_if_contended();
  EXPECT_EQ(release_count, 2);
  EXPECT_EQ(queued.status(), RequestStatus::kOk);
}

TEST_F(AdmissionTest, DistortedSizeEstimateNeverRejectsAReference) {
  MemoryReservation reservation(admission);
  StreamMemory(reservation, estimate_bytes, 0).reserve_reference(make_header(900, 20), {});
  EXPECT_EQ(reservation.bytes(), plan.get_max_bytes());
}

TEST_F(AdmissionTest, DeclaredPointCountCoversDecoding) {
  const CloudHeader costly_to_decode = make_header(10, 400);
  std::uint64_t declared_points = 0;
  {
    AsyncCaller other(admission, large);
    MemoryReservation reservation(admission);
    StreamMemory memory(reservation, estimate_bytes, 0);
    memory.reserve_reference(make_header(10, 1), {});
    try {
      memory.reserve_distorted(costly_to_decode);
    } catch (const RequestError& busy) {
      declared_points = busy.declare_points();
    }
  }
  MemoryReservation reservation(admission);
  StreamMemory(reservation, estimate_bytes, declared_points)
      .reserve_reference(make_header(10, 1), {});
  EXPECT_GE(reservation.bytes(), (10 + 400) * kMiB);
}

}  // namespace
}  // namespace pcqa::server
