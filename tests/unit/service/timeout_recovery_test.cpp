#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <memory>
#include <string>
#include <vector>

#include "core/base/error.h"
#include "core/engine/scorer.h"
#include "core/metrics/metric_registry.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"

namespace pcqa::server {
namespace {

std::vector<double> collect_values(const Assessment& assessment) {
  std::vector<double> values;
  for (const MetricResult& result : assessment.results) {
    for (const PredictorResult& predictor : result.predictors) values.push_back(predictor.value);
    values.push_back(result.score.value_or(0));
  }
  std::erase_if(values, [](double value) { return std::isnan(value); });
  return values;
}

// A compute timeout cancels one call to Scorer::score, and the stream then reuses the scorer. The
// first call also fills the reference's cache and builds its lazily derived data.
TEST(TimeoutRecoveryTest, CancellingTheFirstCloudAtAnyPollDoesNotChangeTheNext) {
  const ModelStore models;
  WorkerPool pool(1);
  const Workers workers(pool);
  const Cloud reference = synthetic::generate_cloud({.points = 2000});
  const Cloud distorted = synthetic::compress(reference, 3);
  for (const MetricInfo* metric : list_metrics()) {
    ScoreOptions options;
    options.metrics = {std::string(metric->name)};
    const auto make_scorer = [&] {
      auto scorer = std::make_unique<Scorer>(options, models);
      scorer->set_reference(reference, workers);
      scorer->set_cache_budget(scorer->estimate_cache_bytes(reference.points.size()));
      return scorer;
    };
    std::atomic<int> poll_count = 0;
    int max_poll_count = INT32_MAX;
    const Workers limited(pool, [&] { return ++poll_count > max_poll_count; });
    const auto expected = collect_values(make_scorer()->score(distorted, limited));
    const int total_poll_count = poll_count;

    constexpr int kStepCount = 12;
    for (int step = 0; step < kStepCount; ++step) {
      const auto scorer = make_scorer();
      poll_count = 0;
      max_poll_count = total_poll_count * step / kStepCount;
      EXPECT_THROW(scorer->score(distorted, limited), Cancelled);
      EXPECT_EQ(collect_values(scorer->score(distorted, workers)), expected)
          << metric->name << ", cancelled after " << max_poll_count << " polls";
    }
  }
}

}  // namespace
}  // namespace pcqa::server
