#include "core/engine/scorer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/engine/pending_cloud.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/scoring.h"

namespace pcqa::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Cloud make_reference() { return synthetic::generate_cloud({.points = 3000}); }
Cloud make_distorted() { return synthetic::compress(make_reference(), 4); }

TEST(Scorer, RejectsScoreBeforeSetReference) {
  const ModelStore models;
  Scorer scorer({}, models);
  EXPECT_THAT([&] { scorer.score(make_distorted(), get_workers()); },
              ThrowsMessage<InputError>(HasSubstr("set_reference")));
  scorer.set_reference(make_reference(), get_workers());
  EXPECT_TRUE(scorer.score(make_distorted(), get_workers()).results.front().score);
}

TEST(Scorer, GivesEqualResultsForAnyOriginOfTheDistortedCloud) {
  const MetricResult expected = score_pair(make_reference(), make_distorted());

  Cloud reference = make_reference();
  reference.origin = {500'000, 4'000'000, 0};
  Cloud distorted = synthetic::transform(make_distorted(), 1, {-64, 128, -32});
  distorted.origin = reference.origin + Vec3d{64, -128, 32};
  const MetricResult actual = score_pair(std::move(reference), std::move(distorted));

  EXPECT_EQ(actual.score, expected.score);
  EXPECT_EQ(get_predictor_values(actual), get_predictor_values(expected));
}

TEST(Scorer, GivesEqualResultsForCloudsThatAreMeasuredTogether) {
  Cloud recoloured = make_reference();
  for (Point& point : recoloured.points) point.colour.g &= 0xE0;
  Cloud too_small = make_reference();
  too_small.points.resize(50);
  const std::vector<Cloud> clouds{make_distorted(),
                                  recoloured,
                                  too_small,
                                  synthetic::transform(make_distorted(), 1.01),
                                  synthetic::compress(make_reference(), 2),
                                  make_reference()};
  const ModelStore models;
  for (const Channels channels : {Channels::kAll, Channels::kGeometryOnly, Channels::kColourOnly}) {
    ScoreOptions options;
    options.metrics = {"pointpca2", "psnr"};
    options.channels = channels;
    Scorer scorer(options, models);
    scorer.set_reference(make_reference(), get_workers());
    // Odd and even numbers of clouds pair their eigenproblems differently.
    for (const std::size_t count : {4, 6}) {
      std::vector<std::shared_ptr<PendingCloud>> pending(count);
      for (std::size_t i = 0; i < count; ++i) pending[i] = scorer.prepare(clouds[i], get_workers());
      scorer.measure_together(pending, get_workers());
      for (std::size_t i = 0; i < count; ++i) {
        EXPECT_EQ(pending[i]->measurements.size(), i == 2 ? 0U : 1U);
        const MetricResult actual = scorer.score(pending[i], get_workers()).results.front();
        const MetricResult expected = scorer.score(clouds[i], get_workers()).results.front();
        EXPECT_EQ(actual.error, expected.error);
        EXPECT_EQ(actual.score, expected.score);
        EXPECT_EQ(get_predictor_values(actual), get_predictor_values(expected));
      }
    }
  }
}

ScoreOptions select_metrics(std::vector<std::string> metrics) {
  ScoreOptions options;
  options.metrics = std::move(metrics);
  return options;
}

TEST(Scorer, FailsOnlyTheMetricThatHasTooFewPoints) {
  const ModelStore models;
  Cloud block = make_distorted();
  block.points.resize(40);
  Scorer scorer(select_metrics({"pointpca2", "psnr"}), models);
  scorer.set_reference(make_reference(), get_workers());
  const auto results = scorer.score(block, get_workers()).results;
  EXPECT_THAT(results.at(0).error, HasSubstr("has 40, and pointpca2 needs 81"));
  EXPECT_FALSE(results.at(0).score);
  EXPECT_EQ(get_predictor_values(results.at(1)),
            get_predictor_values(score_pair(make_reference(), block, select_metrics({"psnr"}))));
  EXPECT_THROW(score_pair(make_reference(), block), InputError);
}

TEST(Scorer, TakesNormalsFromACloudInAnyOrder) {
  Cloud with_normals = make_reference();
  for (const Point& point : with_normals.points)
    with_normals.normals.push_back({std::sin(point.x), std::cos(point.x), 0});
  const auto expected =
      get_predictor_values(score_pair(with_normals, make_distorted(), select_metrics({"psnr"})));

  const ModelStore models;
  const auto score_with = [&](const Cloud& normals) {
    Scorer scorer(select_metrics({"psnr"}), models);
    scorer.set_reference(make_reference(), normals, get_workers());
    return get_predictor_values(scorer.score(make_distorted(), get_workers()).results.front());
  };
  EXPECT_EQ(score_with(with_normals), expected);
  std::ranges::reverse(with_normals.points);
  std::ranges::reverse(with_normals.normals);
  EXPECT_EQ(score_with(with_normals), expected);
  with_normals.points.back().x += 0.5F;
  EXPECT_THAT([&] { score_with(with_normals); },
              ThrowsMessage<InputError>(HasSubstr("lacks 1 of")));
  EXPECT_THAT([&] { score_with(make_reference()); },
              ThrowsMessage<InputError>(HasSubstr("no normals")));
}

}  // namespace
}  // namespace pcqa::test
