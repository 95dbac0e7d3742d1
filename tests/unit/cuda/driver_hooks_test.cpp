// Tests that observe the emulated driver, or inject faults into it.
#include <gmock/gmock.h>

#include <atomic>
#include <chrono>
#include <future>
#include <latch>

#include "core/base/error.h"
#include "core/cuda/self_check.h"
#include "tests/unit/cuda/emulated_driver.h"
#include "tests/unit/cuda/metric_runner.h"
#include "tests/unit/support/degenerate_clouds.h"

namespace pcqa {
namespace {

using test::create_test_backend;
using test::make_degenerate_cloud;
using test::MetricRunner;
using test::ScopedDriverHooks;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(CudaMemory, AllocationsStayWithinTheReservation) {
  const auto backend = create_test_backend({.chunk_size = 4000});
  const ScopedDriverHooks hooks({.after_allocation = [&](std::uint64_t bytes) {
    EXPECT_LE(bytes, backend->get_statistics().memory_reserved_bytes);
  }});
  // Pairs of duplicates and a dense cluster need the most memory.
  Cloud cloud = make_degenerate_cloud(8, 5000, 1);
  cloud.points.append_range(auto(cloud.points));
  const Cloud other = make_degenerate_cloud(0, 6000, 2);
  MetricRunner(backend, "psnr", cloud).measure_cloud(other);
  MetricRunner(backend, "pointpca2", cloud, {{"k", "20"}})
      .measure_cloud(other, Channels::kAll, [](std::uint32_t, std::span<const float>) {});
  MetricRunner(backend, "pointpca2", cloud, {{"k", "5"}, {"sample", "3000"}}).measure_cloud(other);
  EXPECT_EQ(test::get_allocated_bytes(), 0);
}

TEST(CudaMemory, AReferenceStaysOnTheDeviceUntilItIsEvicted) {
  const auto backend = create_test_backend({.memory_budget_bytes = 400'000});
  const Cloud distorted = make_degenerate_cloud(3, 100, 2);
  MetricRunner runner(backend, "pointpca2", make_degenerate_cloud(3, 300, 1));
  const auto expected = runner.measure_cloud(distorted).values;
  std::size_t uploaded_points = 0;
  const ScopedDriverHooks hooks(
      {.after_upload = [&](std::size_t bytes) { uploaded_points += bytes / sizeof(Point); }});
  EXPECT_EQ(runner.measure_cloud(distorted).values, expected);
  EXPECT_EQ(uploaded_points, 100);

  backend->merge_duplicates(make_degenerate_cloud(3, 2700, 3), test::get_workers());
  EXPECT_EQ(test::get_allocated_bytes(), 0);
  uploaded_points = 0;
  EXPECT_EQ(runner.measure_cloud(distorted).values, expected);
  EXPECT_EQ(uploaded_points, 400);
}

TEST(CudaMemory, AJobThatWaitsForMemoryCanBeCancelled) {
  const auto backend = create_test_backend({.memory_budget_bytes = 120'000});
  const Cloud cloud = make_degenerate_cloud(3, 300, 1);
  std::latch started(1);
  std::latch released(1);
  std::atomic<int> upload_count = 0;
  const ScopedDriverHooks hooks({.after_upload = [&](std::size_t) {
    if (upload_count++ > 0) return;
    started.count_down();
    released.wait();
  }});
  auto running = std::async(std::launch::async,
                            [&] { backend->merge_duplicates(cloud, test::get_workers()); });
  started.wait();
  WorkerPool pool(1);
  int poll_count = 0;
  EXPECT_THROW(backend->merge_duplicates(cloud, Workers(pool, [&] { return ++poll_count > 3; })),
               Cancelled);
  EXPECT_EQ(upload_count, 1);
  released.count_down();
  running.get();
  EXPECT_NO_THROW(backend->merge_duplicates(cloud, test::get_workers()));
}

TEST(CudaFaults, ADeviceErrorFailsTheRequestAndMakesTheBackEndUnhealthy) {
  const auto backend = create_test_backend();
  const Cloud cloud = make_degenerate_cloud(3, 200, 1);
  MetricRunner runner(backend, "pointpca2", cloud);
  {
    const ScopedDriverHooks hooks({.after_launch = [] { throw DeviceError("ECC error"); }});
    EXPECT_THAT([&] { runner.measure_cloud(cloud); }, ThrowsMessage<DeviceError>("ECC error"));
  }
  EXPECT_FALSE(backend->is_healthy());
  EXPECT_EQ(backend->get_statistics().error_count, 1);
  EXPECT_THAT([&] { runner.measure_cloud(cloud); },
              ThrowsMessage<DeviceError>(HasSubstr("during an earlier request")));
}

TEST(CudaFaults, ATimeoutOnDeviceTimeEndsABatchThatNeverCompletes) {
  const auto backend = create_test_backend();
  const ScopedDriverHooks hooks({.is_batch_complete = [] { return false; }});
  WorkerPool pool(1);
  const Workers workers(
      pool, [&] { return workers.get_offloaded_time() > std::chrono::milliseconds(5); });
  EXPECT_THROW(backend->merge_duplicates(make_degenerate_cloud(3, 200, 1), workers), Cancelled);
  EXPECT_EQ(backend->get_statistics().memory_reserved_bytes, 0);
  EXPECT_TRUE(backend->is_healthy());
}

TEST(CudaFaults, TheSelfCheckRejectsWrongPointsAndWrongSums) {
  const auto check_with_corruption = [](std::size_t min_bytes, std::size_t max_bytes) {
    const ScopedDriverHooks hooks({.after_download = [=](std::span<std::byte> data) {
      // In the first double, this bit is 1/1024 of the leading one.
      if (data.size() >= min_bytes && data.size() <= max_bytes) data[5] ^= std::byte{4};
    }});
    gpu::run_self_check(*create_test_backend({}));
  };
  EXPECT_THAT([&] { check_with_corruption(10'000, 100'000); },
              ThrowsMessage<DeviceError>(HasSubstr("merged points differ")));
  EXPECT_THAT([&] { check_with_corruption(640, 640); },
              ThrowsMessage<DeviceError>(HasSubstr("t_mu_y of pointpca2 is")));
}

}  // namespace
}  // namespace pcqa
