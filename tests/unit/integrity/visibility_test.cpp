#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/integrity/checker_fixture.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

using namespace synthetic;
using test::CheckerFixture;

Cloud paint_uniformly(Cloud cloud) {
  for (Point& point : cloud.points) point.colour = {180, 150, 90, 0};
  return cloud;
}

void expect_invisible(const Cloud& reference, const Cloud& distorted, double min_score) {
  const MetricResult result = test::score_pair(reference, distorted);
  EXPECT_GE(result.score.value(), min_score);
  ASSERT_EQ(result.adjustments.size(), 1);
  EXPECT_EQ(result.adjustments[0].name, "visibility");
  EXPECT_FALSE(result.interval);
  double sum = 5 + result.adjustments[0].contribution;
  for (const PredictorResult& predictor : result.predictors) sum += predictor.contribution;
  EXPECT_NEAR(sum, *result.score, 1e-9);
}

TEST(Visibility, NearDuplicatesOfEachPointCostNothing) {
  const Cloud reference = generate_cloud({.points = 10'000, .variant = 5});
  Cloud repeated = reference;
  for (unsigned seed = 1; seed < 4; ++seed)
    repeated = test::concatenate_clouds(repeated, add_geometry_noise(reference, 0.004F, seed));
  expect_invisible(reference, repeated, 4.95);
}

TEST(Visibility, FaintNoiseOnAFlatColourCostsAlmostNothing) {
  const Cloud reference =
      paint_uniformly(generate_cloud({.points = 10'000, .variant = 6, .voxels = false}));
  expect_invisible(reference, add_colour_noise(reference, 0.5F), 4.95);
}

TEST(Visibility, ExtraPointsOnTheSurfaceDoNotCostAsMissingOnesDo) {
  for (const bool voxels : {true, false}) {
    const Cloud complete = generate_cloud({.points = 40'000, .variant = 7, .voxels = voxels});
    const Cloud quarter = keep_random(complete, 0.25);
    expect_invisible(quarter, complete, 4.5);
    EXPECT_LT(test::score_pair(complete, quarter).score, 3.5);
  }
}

TEST(Visibility, ExtraPointsOffTheSurfaceOrOfAnotherColourAreVisible) {
  const Cloud reference = generate_cloud({.points = 20'000});
  const CheckerFixture fixture(reference);
  const auto measure_with = [&](const Cloud& extra) {
    return fixture.check_cloud(test::concatenate_clouds(reference, extra)).visible_error;
  };
  EXPECT_GT(measure_with(add_geometry_noise(reference, 1.5F)), 3);
  EXPECT_GT(measure_with(set_colour_black(add_geometry_noise(reference, 0.01F))), 4);
}

TEST(Visibility, TheBoundFollowsTheMeanSquaredErrorOfTheComparedAttributes) {
  const Cloud reference = paint_uniformly(generate_cloud({.points = 20'000}));
  const CheckerFixture fixture(reference);
  for (const float sigma : {2.F, 4.F, 6.F}) {
    const Cloud noisy = add_colour_noise(reference, sigma);
    EXPECT_NEAR(fixture.check_cloud(noisy).visible_error / (sigma * sigma / 16), 1, 0.1);
    EXPECT_EQ(fixture.check_cloud(noisy, Channels::kGeometryOnly).visible_error, 0);
  }
  const Cloud displaced = add_geometry_noise(reference, 0.1F);
  const double error = fixture.check_cloud(displaced).visible_error;
  EXPECT_THAT(error, testing::AllOf(testing::Gt(0.1), testing::Lt(0.5)));
  EXPECT_EQ(fixture.check_cloud(displaced, Channels::kColourOnly).visible_error, 0);
  EXPECT_NEAR(CheckerFixture(transform(reference, 1e-8))
                  .check_cloud(transform(displaced, 1e-8))
                  .visible_error,
              error, 0.02);
}

TEST(Visibility, OnlyAnErrorAboveTheMaximumLossIsUnderestimated) {
  const Cloud reference = generate_cloud({.points = 20'000});
  const CheckerFixture fixture(reference);
  const Cloud distorted = add_colour_noise(add_geometry_noise(reference, 0.2F), 3);
  const auto measure_error = [&](double max_loss) {
    return fixture.check_cloud(distorted, Channels::kAll, max_loss).visible_error;
  };
  const double exact = measure_error(INFINITY);
  EXPECT_EQ(measure_error(exact), exact);
  for (const double fraction : {0.1, 0.5, 0.9}) {
    EXPECT_THAT(measure_error(fraction * exact),
                testing::AllOf(testing::Gt(fraction * exact), testing::Le(exact)));
  }
  EXPECT_LT(measure_error(0), exact);
}

}  // namespace
}  // namespace pcqa
