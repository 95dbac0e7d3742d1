#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "core/base/error.h"
#include "core/metrics/pointpca2/predictors.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/pointpca2/reference_implementation.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/golden.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

using test::get_predictor_values;
using test::make_degenerate_cloud;
using test::score_pair;
using testing::HasSubstr;
using testing::ThrowsMessage;

ScoreOptions make_options(Parameters parameters, SearchBackend search = SearchBackend::kSimd) {
  ScoreOptions options;
  options.parameters = std::move(parameters);
  options.search = search;
  return options;
}

// `arbitrary` predictors depend on axes that the definition leaves open.
void expect_reference_values(const Cloud& reference, const Cloud& distorted, int k,
                             const std::set<std::string_view>& arbitrary = {}) {
  const auto expected =
      test::compute_reference_pointpca2(merge_duplicates(reference, test::get_workers()),
                                        merge_duplicates(distorted, test::get_workers()), k);
  test::for_each_instruction_set([&] {
    const auto predictors =
        score_pair(reference, distorted, make_options({{"k", std::to_string(k)}})).predictors;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      if (arbitrary.contains(predictors[i].name)) continue;
      EXPECT_NEAR(predictors[i].value, expected[i], 1e-4 * std::max(1.0, expected[i]))
          << predictors[i].name;
    }
  });
}

TEST(PointPca2, MatchesTheAuthorsProgramOnEachInstructionSetAndSearch) {
  for (const auto& pair : test::load_synthetic_golden("pointpca2")) {
    test::for_each_instruction_set([&] { test::expect_golden(pair, {}); });
    test::expect_golden(pair, make_options({}, SearchBackend::kPcl));
  }
}

TEST(PointPca2, MatchesTheExpectedValuesOfRealPairsOnEachInstructionSet) {
  const auto pairs = test::load_real_golden("pointpca2");
  if (pairs.empty()) GTEST_SKIP() << "PCQA_TEST_DATA has no real clouds";
  for (const auto& pair : pairs)
    test::for_each_instruction_set([&] { test::expect_golden(pair, {}); });
}

TEST(PointPca2, EqualsTheReferenceImplementationForAnyK) {
  for (const int k : {5, 27, 81, 256}) {
    SCOPED_TRACE(k);
    expect_reference_values(make_degenerate_cloud(3, 500, 1), make_degenerate_cloud(3, 400, 2), k);
  }
}

TEST(PointPca2, RoundingNoiseIsZeroOnPlanesLinesAndGreyClouds) {
  const auto make_grey_cloud = [](std::size_t shape, unsigned seed) {
    return synthetic::convert_to_greyscale(make_degenerate_cloud(shape, 500, seed));
  };
  expect_reference_values(make_grey_cloud(4, 1), make_grey_cloud(4, 2), 81);
  expect_reference_values(make_grey_cloud(5, 1), make_grey_cloud(5, 2), 81);
  expect_reference_values(make_grey_cloud(5, 1),
                          synthetic::add_geometry_noise(make_grey_cloud(5, 1), 0.3F), 81);
  expect_reference_values(make_grey_cloud(6, 1), synthetic::set_colour_black(make_grey_cloud(6, 2)),
                          81, {"g_asim_y", "g_parallelity_z"});
}

TEST(PointPca2, StaysAccurateFarFromTheDistortedCloudAndInAnyUnit) {
  const Cloud reference = make_degenerate_cloud(3, 500, 1);
  const Cloud other = make_degenerate_cloud(3, 500, 2);
  expect_reference_values(reference, synthetic::transform(other, 1, {900, -2000, 0}), 81);
  for (const double unit : {1e-6, 1e8}) {
    expect_reference_values(synthetic::transform(reference, unit),
                            synthetic::transform(other, unit), 81);
  }
}

TEST(PointPca2, SmallEigenvaluesAreClampedAtAnOutlier) {
  Cloud reference = make_degenerate_cloud(3, 200, 1);
  Cloud distorted = make_degenerate_cloud(3, 200, 2);
  // Over 2% of the points, so that the means do not exclude them as far outliers.
  for (const float scale : {1.0F, 1.125F, 1.25F, 1.375F, 1.5F}) {
    reference.points.push_back({3e4F * scale, 9e4F * scale, -5e4F * scale, {}});
    distorted.points.push_back(reference.points.back());
  }
  expect_reference_values(reference, distorted, 81,
                          {"g_pA2plA_y", "g_pA2plA_z", "g_pB2plA_y", "g_pB2plA_z", "g_cB2plA_y",
                           "g_cB2plA_z", "g_asim_y", "g_parallelity_z"});
}

TEST(PointPca2, LengthsHoldUpToTheLargestFloat) {
  Cloud distorted = make_degenerate_cloud(3, 200, 2);
  for (Point& point : distorted.points) point.x = 1e38F;
  const auto values = get_predictor_values(score_pair(make_degenerate_cloud(3, 500, 1), distorted));
  EXPECT_NEAR(values.at("g_pB2pA"), 1e38, 1e33);
  EXPECT_LT(values.at("g_vAB2plA_x"), 1e38);
}

TEST(PointPca2, AFarOutlierInBothCloudsHardlyMovesTheScore) {
  Cloud reference = synthetic::generate_cloud({.points = 50'000});
  Cloud distorted = synthetic::compress(reference, 3);
  const double score = *score_pair(reference, distorted).score;
  for (Cloud* cloud : {&reference, &distorted}) cloud->points.push_back({1e7F, 5e7F, 0, {}});
  EXPECT_NEAR(*score_pair(reference, distorted).score, score, 0.1);
}

TEST(PointPca2, EveryPairOfDegenerateShapesGivesFiniteNumbers) {
  for (std::size_t from = 0; from < test::kDegenerateShapes.size(); ++from) {
    for (std::size_t to = 0; to < test::kDegenerateShapes.size(); ++to) {
      SCOPED_TRACE(std::string(test::kDegenerateShapes[from]) + " to " +
                   test::kDegenerateShapes[to]);
      const MetricResult result =
          score_pair(make_degenerate_cloud(from, 900, 1), make_degenerate_cloud(to, 900, 2));
      for (const auto& [name, value] : get_predictor_values(result))
        EXPECT_TRUE(std::isfinite(value)) << name;
      EXPECT_THAT(result.score, testing::Optional(testing::AllOf(testing::Ge(1), testing::Le(5))));
    }
  }
}

TEST(PointPca2, APerfectCopyHasPerfectPredictorsEvenWhereAxesAreArbitrary) {
  for (const std::size_t shape : {0, 1, 4, 6}) {
    const Cloud cloud = make_degenerate_cloud(shape, 5000, 1);
    const auto values = get_predictor_values(score_pair(cloud, cloud));
    for (const char* name : {"t_mu_y", "t_entropy", "g_var_z", "g_omnivariance", "g_asim_y"}) {
      EXPECT_EQ(values.at(name), 1) << name;
    }
    for (const char* name : {"t_cov_u", "g_pB2pA", "g_cov_x", "g_cov_z", "g_parallelity_x"}) {
      EXPECT_EQ(values.at(name), 0) << name;
    }
  }
}

TEST(PointPca2, DescriptorsGiveThePerfectValueAndTheDirectionOfDistortion) {
  const Cloud cloud = make_degenerate_cloud(3, 500, 1);
  const auto copy = get_predictor_values(score_pair(cloud, cloud));
  const auto other = get_predictor_values(score_pair(cloud, make_degenerate_cloud(3, 500, 2)));
  for (const PredictorInfo& predictor : pointpca2::kPredictors) {
    const std::string name(predictor.name);
    if (!predictor.perfect_value) continue;
    EXPECT_NEAR(copy.at(name), *predictor.perfect_value, 1e-6) << name;
    EXPECT_EQ(other.at(name) < copy.at(name), predictor.direction == Direction::kHigherIsBetter)
        << name;
  }
}

TEST(PointPca2, IsIdenticalForAnyThreadsPointOrderAndSearch) {
  Cloud reference = synthetic::generate_cloud({.points = 20'000, .voxels = false});
  Cloud distorted = synthetic::compress(reference, 2);
  distorted.points.insert(distorted.points.end(), reference.points.begin(),
                          reference.points.begin() + 999);
  const MetricResult expected = score_pair(reference, distorted);
  EXPECT_EQ(
      get_predictor_values(score_pair(reference, distorted, make_options({}, SearchBackend::kPcl))),
      get_predictor_values(expected));
  std::mt19937 random(1);
  for (const int threads : {1, 3, 8}) {
    std::shuffle(reference.points.begin(), reference.points.end(), random);
    std::shuffle(distorted.points.begin(), distorted.points.end(), random);
    WorkerPool pool(threads);
    const MetricResult result = score_pair(reference, distorted, {}, Workers(pool));
    EXPECT_EQ(get_predictor_values(result), get_predictor_values(expected));
    EXPECT_EQ(result.score, expected.score);
  }
}

TEST(PointPca2, SamplingApproximatesTheScoreAndAddsAFinding) {
  const Cloud reference = synthetic::generate_cloud({.points = 100'000});
  const Cloud distorted = synthetic::compress(reference, 2);
  const MetricResult exact = score_pair(reference, distorted);
  const MetricResult sampled =
      score_pair(reference, distorted, make_options({{"sample", "32768"}}));
  EXPECT_NE(get_predictor_values(sampled), get_predictor_values(exact));
  EXPECT_NEAR(*sampled.score, *exact.score, 0.05);
  EXPECT_EQ(sampled.parameters.at("sample"), "32768");
  EXPECT_THAT(sampled.findings, testing::Contains(testing::Field(&Finding::kind, "sampled")));

  const MetricResult all = score_pair(reference, distorted, make_options({{"sample", "1000000"}}));
  EXPECT_EQ(get_predictor_values(all), get_predictor_values(exact));
  EXPECT_FALSE(all.parameters.contains("sample"));
}

TEST(PointPca2, AnotherKGivesPredictorsAndTheReasonForNoScore) {
  const Cloud cloud = make_degenerate_cloud(3, 100, 1);
  const MetricResult result = score_pair(cloud, cloud, make_options({{"pointpca2.k", "25"}}));
  EXPECT_EQ(result.predictors.size(), 40);
  EXPECT_FALSE(result.score);
  EXPECT_THAT(result.no_score_reason, HasSubstr("trained with k = 81, not 25"));
}

TEST(PointPca2, GeometryAloneHasTheSameValuesAsInAFullRun) {
  const Cloud reference = make_degenerate_cloud(0, 900, 1);
  const Cloud distorted = make_degenerate_cloud(2, 900, 2);
  const auto all = get_predictor_values(score_pair(reference, distorted));
  ScoreOptions options;
  for (const auto& [channels, count] :
       {std::pair{Channels::kGeometryOnly, 28}, {Channels::kColourOnly, 12}}) {
    options.channels = channels;
    const auto subset = get_predictor_values(score_pair(reference, distorted, options));
    EXPECT_EQ(subset.size(), count);
    EXPECT_THAT(subset, testing::IsSubsetOf(all));
  }
}

TEST(PointPca2, InvalidRequestsNameTheirCause) {
  const Cloud cloud = make_degenerate_cloud(3, 100, 1);
  const auto make_request = [&](const Cloud& distorted, const Parameters& parameters) {
    return [=] { score_pair(cloud, distorted, make_options(parameters)); };
  };
  EXPECT_THAT(make_request(make_degenerate_cloud(3, 80, 1), {}),
              ThrowsMessage<InputError>(HasSubstr("pointpca2 needs 81")));
  EXPECT_THAT(make_request(cloud, {{"k", "257"}}),
              ThrowsMessage<InputError>(HasSubstr("from 3 to 256")));
  EXPECT_THAT(make_request(cloud, {{"sample", "1e4"}}),
              ThrowsMessage<InputError>(HasSubstr("1e4")));
  EXPECT_THAT(make_request(cloud, {{"peak", "1023"}}),
              ThrowsMessage<InputError>(HasSubstr("no parameter \"peak\"")));
}

}  // namespace
}  // namespace pcqa
