// Tests that are too large for the emulator, or that depend on real concurrency.
#include <gmock/gmock.h>

#include <algorithm>
#include <chrono>
#include <future>
#include <print>
#include <vector>

#include "core/base/error.h"
#include "core/cuda/open_backend.h"
#include "core/io/decode.h"
#include "core/io/sources.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/cuda/metric_runner.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/golden.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

Cloud load_cloud(const std::filesystem::path& path) {
  FileSource source(path);
  return decode_cloud(source, {}, test::get_workers());
}

ScoreOptions make_device_options(const std::string& metric) {
  ScoreOptions options;
  options.metrics = {metric};
  options.backend = open_compute_backend("cuda");
  return options;
}

TEST(Hardware, MatchesTheGoldenValuesOfRealPairs) {
  for (const std::string metric : {"pointpca2", "psnr"}) {
    const auto pairs = test::load_real_golden(metric);
    if (pairs.empty()) GTEST_SKIP() << "PCQA_TEST_DATA has no real clouds";
    const ScoreOptions options = make_device_options(metric);
    for (const auto& pair : pairs) test::expect_golden(pair, options);
  }
}

TEST(Hardware, ScoresAreWithinFiveThousandthsOfTheCpus) {
  const ScoreOptions options = make_device_options("pointpca2");
  auto pairs = test::load_synthetic_golden("pointpca2");
  pairs.append_range(test::load_real_golden("pointpca2"));
  double max_difference = 0;
  for (const auto& pair : pairs) {
    const Cloud reference = load_cloud(pair.reference);
    const Cloud distorted = load_cloud(pair.distorted);
    const MetricResult actual = test::score_pair(reference, distorted, options);
    const double expected = test::score_pair(reference, distorted).score.value();
    EXPECT_EQ(actual.device, "cuda:0");
    EXPECT_NEAR(actual.score.value(), expected, 0.005) << pair.distorted;
    max_difference = std::max(max_difference, std::abs(*actual.score - expected));
  }
  std::println("largest score difference in {} pairs: {:.2g}", pairs.size(), max_difference);
}

TEST(Hardware, LargeCloudsEqualTheCpuAndRepeatExactlyUnderConcurrency) {
  const auto backend = open_compute_backend("cuda");
  // Over 32^4 points, for four levels and three chunks.
  const Cloud reference = synthetic::generate_cloud({.points = 1'200'000, .voxels = false});
  const Cloud distorted = synthetic::compress(reference, 2);
  for (const char* metric : {"pointpca2", "psnr"}) {
    test::expect_cpu_measurement(backend, metric, reference, distorted);
    const auto measure_pair = [&] {
      return test::MetricRunner(backend, metric, reference).measure_cloud(distorted).values;
    };
    const std::vector<double> expected = measure_pair();
    std::vector<std::future<std::vector<double>>> requests(12);
    for (auto& request : requests) request = std::async(std::launch::async, measure_pair);
    for (auto& request : requests) {
      const std::vector<double> actual = request.get();
      EXPECT_TRUE(
          std::ranges::equal(std::as_bytes(std::span(actual)), std::as_bytes(std::span(expected))));
    }
  }
}

TEST(Hardware, CancellationStopsARunningKernel) {
  constexpr Milliseconds kTimeout(100);
  // From the centre of a sphere no leaf can be pruned, so one chunk takes seconds.
  const Cloud centre = test::make_degenerate_cloud(11, 500'000, 1);
  Cloud sphere = test::make_degenerate_cloud(11, 2'000'000, 2);
  sphere = synthetic::transform(std::move(sphere), 1e8);
  const auto backend = open_compute_backend("cuda");
  test::MetricRunner runner(backend, "pointpca2", centre);
  WorkerPool pool(4);
  const Clock::time_point start = Clock::now();
  const Workers workers(pool, [&] { return Clock::now() - start > kTimeout; });
  EXPECT_THROW(runner.measure_cloud(sphere, Channels::kAll, {}, workers), Cancelled);
  const Milliseconds latency = Clock::now() - start - kTimeout;
  std::println("cancellation latency: {:.0f} ms", latency.count());
  EXPECT_LT(latency.count(), 250);
  EXPECT_GT(workers.get_offloaded_time(), kTimeout / 4);
  EXPECT_NO_THROW(runner.measure_cloud(test::make_degenerate_cloud(11, 1000, 3)));
}

TEST(Hardware, AMissingDeviceIsAnError) {
  EXPECT_THAT(
      [] { open_compute_backend("cuda:99"); },
      testing::ThrowsMessage<DeviceError>(testing::HasSubstr("highest CUDA device number")));
}

// Prints medians of the time between CUDA events, copies included.
TEST(Hardware, ReportsDeviceTimeForRealPairs) {
  const auto backend = open_compute_backend("cuda");
  const auto time_on_device = [&](const std::function<void()>& work) {
    std::vector<double> milliseconds(21);
    for (double& elapsed : milliseconds) {
      const double start = backend->get_statistics().busy_seconds;
      work();
      elapsed = 1e3 * (backend->get_statistics().busy_seconds - start);
    }
    std::ranges::sort(milliseconds);
    return milliseconds[milliseconds.size() / 2];
  };
  for (const std::string metric : {"pointpca2", "psnr"}) {
    const auto pairs = test::load_real_golden(metric);
    if (pairs.empty()) GTEST_SKIP() << "PCQA_TEST_DATA has no real clouds";
    for (const auto& pair : pairs) {
      const Cloud reference = load_cloud(pair.reference);
      const Cloud distorted = load_cloud(pair.distorted);
      const double merge_time = time_on_device([&] {
        for (const Cloud* cloud : {&reference, &distorted})
          backend->merge_duplicates(*cloud, test::get_workers());
      });
      const double pair_time = time_on_device(
          [&] { test::MetricRunner(backend, metric, reference).measure_cloud(distorted); });
      test::MetricRunner runner(backend, metric, reference);
      const double kept_time = time_on_device([&] { runner.measure_cloud(distorted); });
      std::println(
          "{} {}: {:.2f} ms, of which {:.2f} ms to copy and merge; {:.2f} ms with the reference "
          "kept",
          metric, pair.distorted.filename().string(), pair_time, merge_time, kept_time);
      EXPECT_GT(pair_time, merge_time);
    }
  }
}

}  // namespace
}  // namespace pcqa
