#include "core/base/workers.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <ctime>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/error.h"
#include "tests/unit/support/data.h"

// By default, ThreadSanitizer ends a forked child that starts a thread.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" const char* __tsan_default_options() { return "die_after_fork=0"; }

namespace pcqa {
namespace {

using namespace std::chrono_literals;
using std::this_thread::sleep_for;

TEST(Workers, RunsEachItemOnceEvenInNestedLoops) {
  std::vector<int> runs(1000);
  test::get_workers().for_each_range(runs.size(), 64, [&](std::size_t begin, std::size_t end) {
    test::get_workers().for_each(end - begin, [&](std::size_t i) { ++runs[begin + i]; });
  });
  EXPECT_THAT(runs, testing::Each(1));
}

TEST(Workers, RethrowsAnException) {
  const auto fail_once = [](std::size_t item) {
    if (item == 7) throw InputError("seven");
  };
  EXPECT_THROW(test::get_workers().for_each(100, fail_once), InputError);
}

TEST(Workers, StopsSoonAfterCancellation) {
  WorkerPool pool(2);
  std::atomic<int> runs = 0;
  const Workers workers(pool, [&] { return runs >= 10; });
  EXPECT_THROW(workers.for_each(1000, [&](std::size_t) { ++runs; }), Cancelled);
  EXPECT_LE(runs, 11);
}

TEST(Workers, ShortLoopFinishesBesideAnUnboundedOne) {
  WorkerPool pool(1);
  std::atomic<bool> started = false;
  std::atomic<bool> has_finished = false;
  const std::jthread unbounded([&] {
    const Workers workers(pool, [&] { return has_finished.load(); });
    EXPECT_THROW(workers.for_each(SIZE_MAX, [&](std::size_t) { started = true; }), Cancelled);
  });
  while (!started) std::this_thread::sleep_for(std::chrono::milliseconds(1));
  Workers(pool).for_each(2, [](std::size_t) {});
  has_finished = true;
}

// A request whose items never end, and only call check_cancelled().
class UnboundedRequest {
 public:
  explicit UnboundedRequest(WorkerPool& pool) : workers_(pool, [this] { return stop_.load(); }) {
    thread_ = std::jthread([this] {
      const auto spin = [this](std::size_t) {
        for (++started_count_;; ++iteration_count_) workers_.check_cancelled();
      };
      EXPECT_THROW(workers_.for_each(1000, spin), Cancelled);
    });
    while (started_count_ < pool.threads()) sleep_for(1ms);
  }
  ~UnboundedRequest() { stop_ = true; }

  std::uint64_t iteration_count() const { return iteration_count_; }
  const Workers& workers() const { return workers_; }

 private:
  std::atomic<bool> stop_ = false;
  std::atomic<int> started_count_ = 0;
  std::atomic<std::uint64_t> iteration_count_ = 0;
  const Workers workers_;
  std::jthread thread_;
};

void consume_cpu_time(std::chrono::nanoseconds duration) {
  const auto get_cpu_time = [] {
    timespec time{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  for (const auto end = get_cpu_time() + duration; get_cpu_time() < end;) {
  }
}

// With one slot, the pool alone divides the CPU time, whatever the load on the machine.
TEST(Workers, ShortLoopGetsFairCpuTimeBesideUnboundedItems) {
  for (const int spare_threads : {0, 1}) {
    WorkerPool pool(1, spare_threads);
    const UnboundedRequest unbounded(pool);
    const std::clock_t start = std::clock();
    Workers(pool).for_each(200, [](std::size_t) { consume_cpu_time(1ms); });
    EXPECT_LT(std::clock() - start, 3 * 0.2 * CLOCKS_PER_SEC);
  }
}

TEST(Workers, ShortLoopFinishesWhenUnboundedItemsHoldEveryThread) {
  WorkerPool pool(2, 0);
  const UnboundedRequest unbounded(pool);
  std::vector<int> runs(200);
  Workers(pool).for_each(runs.size(), [&](std::size_t i) { ++runs[i]; });
  EXPECT_THAT(runs, testing::Each(1));
}

TEST(Workers, RequestsWithUnboundedItemsAllProgress) {
  WorkerPool pool(1, 0);
  const UnboundedRequest first(pool);
  const UnboundedRequest second(pool);
  for (const UnboundedRequest* request : {&first, &second, &first}) {
    const std::uint64_t before = request->iteration_count();
    while (request->iteration_count() == before) sleep_for(1ms);
  }
}

TEST(Workers, RunsAtMostItsThreadCountAtOnce) {
  WorkerPool pool(3);
  std::atomic<int> running_count = 0;
  std::atomic<int> finished_count = 0;
  const auto run_request = [&] {
    Workers(pool).for_each(100, [&](std::size_t) {
      EXPECT_LE(++running_count, 3);
      sleep_for(100us);
      --running_count;
      ++finished_count;
    });
  };
  std::vector<std::jthread> callers(8);
  for (std::jthread& caller : callers) caller = std::jthread(run_request);
  callers.clear();
  EXPECT_EQ(finished_count, 800);
}

TEST(Workers, ItemSuspendedWithALockDoesNotDeadlock) {
  WorkerPool pool(1);
  std::mutex mutex;
  std::atomic<bool> is_locked = false;
  std::atomic<bool> is_contended = false;
  const std::jthread holder([&] {
    const Workers workers(pool);
    workers.for_each(2, [&](std::size_t) {
      const std::lock_guard lock(mutex);
      is_locked = true;
      while (!is_contended) workers.check_cancelled();
    });
  });
  while (!is_locked) sleep_for(1ms);
  Workers(pool).for_each(2, [&](std::size_t) {
    is_contended = true;
    const std::lock_guard lock(mutex);
  });
}

TEST(Workers, ItemBlockedOnALoopWithoutASlotDoesNotDeadlock) {
  WorkerPool pool(1);
  std::atomic<int> run_count = 0;
  Workers(pool).for_each(2, [&](std::size_t) {
    const std::jthread other([&] { Workers(pool).for_each(2, [&](std::size_t) { ++run_count; }); });
  });
  EXPECT_EQ(run_count, 4);
}

TEST(Workers, ConcurrentLoopsSurviveExceptionsAndCancellation) {
  WorkerPool pool(3, 1);
  const auto run_requests = [&] {
    for (std::size_t round = 0; round < 150; ++round) {
      std::atomic<std::size_t> poll_count = 0;
      const Workers workers(pool, [&] { return round % 3 == 1 && ++poll_count > round % 20; });
      std::vector<int> runs(20);
      const auto run_loop = [&] {
        workers.for_each(runs.size(), [&](std::size_t item) {
          workers.check_cancelled();
          if (round % 3 == 2 && item == round % 20) throw InputError("failed");
          ++runs[item];
        });
      };
      if (round % 3 == 1) {
        EXPECT_THROW(run_loop(), Cancelled);
      } else if (round % 3 == 2) {
        EXPECT_THROW(run_loop(), InputError);
      } else {
        run_loop();
        EXPECT_THAT(runs, testing::Each(1));
      }
    }
  };
  std::vector<std::jthread> callers(6);
  for (std::jthread& caller : callers) caller = std::jthread(run_requests);
}

TEST(Workers, CountsHelperAndDeviceTime) {
  WorkerPool pool(2);
  const UnboundedRequest request(pool);
  while (request.workers().get_offloaded_time() < 10ms) sleep_for(1ms);
  request.workers().add_device_time(1h);
  EXPECT_GE(request.workers().get_offloaded_time(), 1h + 10ms);
}

TEST(Workers, ForkedChildUsesInheritedAndNewPools) {
  auto pool = std::make_unique<WorkerPool>(2);
  std::atomic<int> run_count = 0;
  const auto run_loop = [&] { Workers(*pool).for_each(10, [&](std::size_t) { ++run_count; }); };
  run_loop();
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    run_loop();
    pool = std::make_unique<WorkerPool>(2);
    run_loop();
    pool.reset();
    _exit(run_count);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(WEXITSTATUS(status), 30);
}

}  // namespace
}  // namespace pcqa
