// The back end against the golden values and the CPU. It runs under the emulator and on a GPU.
#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <future>
#include <limits>
#include <mutex>
#include <vector>

#include "core/base/error.h"
#include "core/cuda/self_check.h"
#include "tests/synthetic/distortions.h"
#include "tests/unit/cuda/metric_runner.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/golden.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

using test::create_test_backend;
using test::expect_cpu_measurement;
using test::make_degenerate_cloud;
using test::MetricRunner;

Cloud add_normals(Cloud cloud, float scale = 1) {
  for (std::size_t i = 0; i < cloud.points.size(); ++i) {
    const auto angle = static_cast<float>(i);
    cloud.normals.push_back(scale * Normal{std::sin(angle), std::cos(angle), 0.5F});
  }
  return cloud;
}

TEST(CudaBackend, MatchesTheSyntheticGoldenValues) {
  ScoreOptions options;
  options.backend = create_test_backend({.chunk_size = 6000});
  for (const std::string metric : {"pointpca2", "psnr"}) {
    options.metrics = {metric};
    const Cloud cloud = make_degenerate_cloud(3, 100, 1);
    ASSERT_EQ(test::score_pair(cloud, cloud, options).device, "cuda:0");
    for (const auto& pair : test::load_synthetic_golden(metric)) test::expect_golden(pair, options);
  }
}

TEST(CudaBackend, PassesItsSelfCheck) {
  EXPECT_NO_THROW(gpu::run_self_check(*create_test_backend()));
}

TEST(CudaBackend, MergesLikeTheCpu) {
  const auto backend = create_test_backend();
  const auto expect_cpu_merge = [&](const Cloud& cloud) {
    const MergedCloud actual = backend->merge_duplicates(cloud, test::get_workers()).cloud;
    const MergedCloud expected = merge_duplicates(cloud, test::get_workers());
    EXPECT_TRUE(actual.points == expected.points);
    EXPECT_TRUE(actual.normals == expected.normals);
    EXPECT_TRUE(actual.reflectance == expected.reflectance);
    EXPECT_TRUE(actual.bounds.min == expected.bounds.min &&
                actual.bounds.max == expected.bounds.max);
    EXPECT_EQ(actual.has_integer_coordinates, expected.has_integer_coordinates);
    EXPECT_EQ(actual.duplicates, expected.duplicates);
    const auto get_fields = [](const DuplicateGroup& group) {
      return std::tuple(group.rank, group.point_count, group.floored_colour);
    };
    EXPECT_TRUE(std::ranges::equal(actual.duplicate_groups, expected.duplicate_groups, {},
                                   get_fields, get_fields));
  };
  for (std::size_t shape = 0; shape < test::kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(test::kDegenerateShapes[shape]);
    for (const std::size_t count : {0, 1, 700}) {
      expect_cpu_merge(add_normals(make_degenerate_cloud(shape, count, 1)));
    }
  }
  Cloud coincident = make_degenerate_cloud(0, 300, 1);
  for (Point& point : coincident.points) point = {point.x * 0.0F, point.y * 0.0F, 7, point.colour};
  expect_cpu_merge(coincident);
  for (const Point& point : coincident.points) coincident.reflectance.push_back(point.colour.r);
  expect_cpu_merge(coincident);
}

TEST(CudaBackend, EqualsTheCpuOnDegenerateShapes) {
  const auto backend = create_test_backend();
  for (std::size_t shape = 0; shape < test::kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(test::kDegenerateShapes[shape]);
    for (const char* metric : {"pointpca2", "psnr"}) {
      expect_cpu_measurement(backend, metric, make_degenerate_cloud(shape, 300, 1),
                             make_degenerate_cloud(shape, 250, 2));
    }
  }
}

TEST(CudaBackend, EqualsTheCpuWithEachOption) {
  const auto backend = create_test_backend();
  const Cloud reference = make_degenerate_cloud(0, 450, 1);
  const Cloud distorted = make_degenerate_cloud(2, 400, 2);
  for (const Parameters& parameters :
       {Parameters{{"k", "5"}}, Parameters{{"k", "120"}}, Parameters{{"sample", "230"}}}) {
    expect_cpu_measurement(backend, "pointpca2", reference, distorted, parameters);
  }
  expect_cpu_measurement(backend, "psnr", reference, distorted,
                         {{"peak", "1023"}, {"mse_space", "ycgco"}, {"per_direction", "true"}});
  for (const char* metric : {"pointpca2", "psnr"}) {
    for (const Channels channels : {Channels::kGeometryOnly, Channels::kColourOnly}) {
      expect_cpu_measurement(backend, metric, reference, distorted, {}, channels);
    }
  }
}

TEST(CudaBackend, PsnrEqualsTheCpuWithMissingOrUnnormalisedNormalsAndTinyClouds) {
  const auto backend = create_test_backend();
  for (const float scale : {1.0F, 1e-15F, 1e15F}) {
    Cloud reference = add_normals(make_degenerate_cloud(0, 400, 1), scale);
    expect_cpu_measurement(backend, "psnr", reference, make_degenerate_cloud(0, 60, 2));
    for (std::size_t i = 0; i < 90; ++i) reference.normals[i] = {i % 2 == 0 ? 0 : NAN, 0, 0};
    expect_cpu_measurement(backend, "psnr", reference, make_degenerate_cloud(0, 60, 2));
  }
  expect_cpu_measurement(backend, "psnr", make_degenerate_cloud(3, 5, 1),
                         make_degenerate_cloud(3, 1, 2));
}

TEST(CudaBackend, ResultsStateTheCpuForReflectanceAndForOptionsThatTheDeviceLacks) {
  Cloud cloud = make_degenerate_cloud(3, 100, 1);
  ScoreOptions options;
  options.metrics = {"psnr"};
  options.backend = create_test_backend();
  options.parameters = {{"colour_match", "nearest"}};
  EXPECT_EQ(test::score_pair(cloud, cloud, options).device, "cpu");
  options.parameters = {{"estimate_normals", "false"}};
  EXPECT_EQ(test::score_pair(cloud, cloud, options).device, "cpu");
  options.parameters = {};
  cloud.reflectance.assign(cloud.points.size(), 1);
  cloud.reflectance_peak = 255;
  EXPECT_EQ(test::score_pair(cloud, cloud, options).device, "cpu");
}

TEST(CudaBackend, ObserverReceivesEachPointsSamplesOnce) {
  const Cloud reference = make_degenerate_cloud(3, 450, 1);
  const auto collect_samples = [&](const std::shared_ptr<ComputeBackend>& backend) {
    std::vector<std::vector<float>> rows(reference.points.size());
    MetricRunner(backend, "pointpca2", reference)
        .measure_cloud(make_degenerate_cloud(3, 300, 2), Channels::kAll,
                       [&](std::uint32_t rank, std::span<const float> samples) {
                         rows.at(rank).append_range(samples);
                       });
    return rows;
  };
  const auto actual = collect_samples(create_test_backend());
  const auto expected = collect_samples(nullptr);
  for (std::size_t rank = 0; rank < expected.size(); ++rank) {
    ASSERT_THAT(actual[rank], testing::Pointwise(testing::FloatNear(1e-5), expected[rank]));
  }
}

TEST(CudaBackend, ScorerGivesTheCpusScoresAndStatesEachMetricsDevice) {
  const Cloud reference = make_degenerate_cloud(0, 1000, 1);
  const ModelStore models;
  const auto score_clouds = [&](std::shared_ptr<ComputeBackend> backend) {
    ScoreOptions options;
    options.metrics = {"pointpca2", "pointpca", "psnr"};
    options.backend = std::move(backend);
    Scorer scorer(options, models);
    scorer.set_reference(reference, test::get_workers());
    std::vector<MetricResult> results;
    // The second cloud has the reference's geometry.
    for (const Cloud& distorted : {synthetic::add_geometry_noise(reference, 0.3F),
                                   synthetic::add_colour_noise(reference, 9)}) {
      results.append_range(scorer.score(distorted, test::get_workers()).results);
    }
    return results;
  };
  const auto actual = score_clouds(create_test_backend());
  const auto expected = score_clouds(nullptr);
  ASSERT_EQ(actual.size(), 6);
  for (std::size_t i = 0; i < actual.size(); ++i) {
    EXPECT_EQ(actual[i].device, i % 3 == 1 ? "cpu" : "cuda:0");
    EXPECT_EQ(actual[i].score.has_value(), i % 3 != 2);
    EXPECT_NEAR(actual[i].score.value_or(0), expected[i].score.value_or(0), 1e-4);
    for (const auto& [name, value] : test::get_predictor_values(expected[i])) {
      EXPECT_THAT(test::get_predictor_values(actual[i]).at(name), testing::DoubleNear(value, 1e-5))
          << name;
    }
  }
}

TEST(CudaBackend, ConcurrentRequestsShareABudgetThatFitsOneOfThem) {
  constexpr std::uint64_t kBudgetBytes = 330'000;
  const auto backend =
      create_test_backend({.memory_budget_bytes = kBudgetBytes, .chunk_size = 200});
  const auto measure_twice = [](const std::shared_ptr<ComputeBackend>& device, unsigned seed) {
    MetricRunner runner(device, "pointpca2", make_degenerate_cloud(3, 300, seed));
    std::vector<double> values = runner.measure_cloud(make_degenerate_cloud(3, 200, 20)).values;
    values.append_range(runner.measure_cloud(make_degenerate_cloud(3, 300, 21)).values);
    return values;
  };
  std::vector<std::future<std::vector<double>>> requests;
  for (unsigned seed = 0; seed < 10; ++seed) {
    requests.push_back(std::async(std::launch::async, measure_twice, backend, seed % 2));
  }
  const std::array expected{measure_twice(create_test_backend(), 0),
                            measure_twice(create_test_backend(), 1)};
  for (unsigned seed = 0; seed < requests.size(); ++seed) {
    EXPECT_EQ(requests[seed].get(), expected[seed % 2]);
  }
  EXPECT_EQ(backend->get_statistics().memory_reserved_bytes, 0);
  EXPECT_GT(backend->get_statistics().busy_seconds, 0);
  EXPECT_THAT([&] { MetricRunner(backend, "psnr", make_degenerate_cloud(3, 20'000, 1)); },
              testing::ThrowsMessage<LimitError>(testing::HasSubstr("MiB of device memory")));
  EXPECT_TRUE(backend->is_healthy());
}

TEST(CudaBackend, IsUsableAfterACancellationAtAnyPoll) {
  const auto backend = create_test_backend();
  const Cloud reference = make_degenerate_cloud(0, 250, 1);
  const Cloud distorted = make_degenerate_cloud(0, 200, 2);
  WorkerPool pool(1);
  for (const char* metric : {"pointpca2", "psnr"}) {
    const auto expected = MetricRunner(backend, metric, reference).measure_cloud(distorted).values;
    for (int last_poll = 0; last_poll < 9; ++last_poll) {
      MetricRunner runner(backend, metric, reference);
      std::atomic<int> poll_count = 0;
      const Workers workers(pool, [&] { return poll_count++ >= last_poll; });
      EXPECT_THROW(runner.measure_cloud(distorted, Channels::kAll, {}, workers), Cancelled);
      EXPECT_THAT(runner.measure_cloud(distorted).values,
                  testing::Pointwise(testing::NanSensitiveDoubleEq(), expected));
    }
  }
  EXPECT_TRUE(backend->is_healthy());
  EXPECT_EQ(backend->get_statistics().memory_reserved_bytes, 0);
}

}  // namespace
}  // namespace pcqa
