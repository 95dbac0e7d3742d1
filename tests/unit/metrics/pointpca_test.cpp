#include <gmock/gmock.h>

#include <cmath>
#include <string>

#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/metrics/helpers.h"
#include "tests/unit/metrics/reference_implementation.h"

namespace pcqa::test {
namespace {

// Predictors whose names hold `arbitrary` depend on axes that the definition leaves open.
void expect_brute_force_pointpca(const Cloud& reference, const Cloud& distorted,
                                 const PointPcaOptions& parameters,
                                 std::string_view arbitrary = "none") {
  const auto expected = compute_expected_pointpca(reference, distorted, parameters);
  const ScoreOptions options =
      make_options("pointpca", {{"radius_ratio", std::to_string(parameters.radius_ratio)},
                                {"k", std::to_string(parameters.k)},
                                {"colour_space", parameters.colour_space}});
  for_each_backend(reference, distorted, options, [&](const MetricResult& result) {
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const PredictorResult& predictor = result.predictors[i];
      if (predictor.name.contains(arbitrary)) continue;
      EXPECT_NEAR(predictor.value, expected[i], 5e-4) << predictor.name;
    }
  });
}

TEST(PointPca, EqualsTheReferenceImplementationForAnyRadius) {
  // From spheres that hold one point, through whole nodes of the tree, to the whole cloud.
  for (const double ratio : {0.008, 0.06, 0.15, 0.6, 1.0}) {
    SCOPED_TRACE(ratio);
    expect_brute_force_pointpca(make_shape("float volume", 1100, 1),
                                make_shape("float volume", 700, 2), {.radius_ratio = ratio});
  }
}

TEST(PointPca, EqualsTheReferenceImplementationForAnyKAndColourSpace) {
  for (const auto& [k, space] :
       {std::pair{3, "rgb"}, {25, "ycbcr"}, {49, "cielab"}, {81, "gaussian"}}) {
    SCOPED_TRACE(space);
    expect_brute_force_pointpca(make_shape("float volume", 600, 1),
                                make_shape("float volume", 500, 2), {0.2, k, space});
  }
}

TEST(PointPca, PointsAtExactlyTheRadiusAreJudgedInDouble) {
  // The radius is 8, which is seven of the distorted grid's steps.
  const Cloud reference = make_shape("voxel shell", 2500, 1);
  const double ratio = 8.0 / synthetic::get_longest_extent(reference);
  expect_brute_force_pointpca(reference, make_shape("scaled voxels", 2500, 2),
                              {.radius_ratio = ratio});
}

TEST(PointPca, RoundingNoiseIsZeroOnPlanesLinesAndGreyClouds) {
  const auto grey = [](std::string_view shape, unsigned seed) {
    return synthetic::convert_to_greyscale(make_shape(shape, 900, seed));
  };
  expect_brute_force_pointpca(grey("flat plane", 1), grey("flat plane", 2), {.radius_ratio = 0.15});
  expect_brute_force_pointpca(grey("tilted plane", 1), grey("tilted plane", 2),
                              {0.15, 9, "gaussian"});
  expect_brute_force_pointpca(grey("line", 1), synthetic::set_colour_black(grey("line", 2)),
                              {.radius_ratio = 0.05}, "parallelity");
}

TEST(PointPca, TheNormalOfALineIsTheOneNearestToZ) {
  // The normals are (0, 0, 1) and (-4, 0, 8) / sqrt(80).
  const auto line = [](Point step) {
    Cloud cloud;
    for (Point p{}; cloud.points.size() < 50; p = {p.x + step.x, p.y + step.y, p.z + step.z, {}}) {
      cloud.points.push_back(p);
    }
    return cloud;
  };
  for_each_instruction_set([&] {
    const auto values = get_predictor_values(
        score_pair(line({3, 7, 0, {}}), line({8, 0, 4, {}}), make_options("pointpca")));
    EXPECT_NEAR(values.at("mean_g_parallelity_x"), 1 - 1 / (1 + 4 / std::sqrt(80)), 1e-6);
    EXPECT_NEAR(values.at("mean_g_parallelity_y"), 0, 1e-6);
  });
}

TEST(PointPca, GreyHasNoTintInCielab) {
  const auto values = get_predictor_values(
      score_pair(synthetic::convert_to_greyscale(make_shape("float volume", 500, 1)),
                 synthetic::convert_to_greyscale(make_shape("float volume", 500, 2)),
                 make_options("pointpca", {{"colour_space", "cielab"}})));
  EXPECT_GT(values.at("mean_t_R"), 0);
  for (const char* name : {"mean_t_G", "std_t_B", "mean_t_eigval2"}) EXPECT_EQ(values.at(name), 0);
}

TEST(PointPca, IsAccurateWhenOneRegionHoldsAWholeCluster) {
  // More points than PCL is asked to list, and too many distant ones to count as outliers.
  Cloud reference = make_shape("float volume", 4200, 1);
  reference.points.append_range(
      synthetic::transform(make_shape("float volume", 200, 3), 1, {1e5, 0, 0}).points);
  expect_brute_force_pointpca(reference, make_shape("float volume", 300, 2), {});
}

TEST(PointPca, ScoresAlikeInAnyUnit) {
  const Cloud reference = synthetic::generate_cloud({.points = 8000, .voxels = false});
  const Cloud distorted = synthetic::compress(reference, 4);
  const auto score_at = [&](double scale) {
    return score_pair(synthetic::transform(reference, scale),
                      synthetic::transform(distorted, scale), make_options("pointpca"))
        .score.value();
  };
  EXPECT_NEAR(score_at(0x1p-27), score_at(1), 0.01);
}

TEST(PointPca, NeighboursThatShareOneRegionHaveNoDeviation) {
  for (const char* shape : {"outliers", "dense cluster"}) {
    SCOPED_TRACE(shape);
    expect_brute_force_pointpca(make_shape(shape, 301, 1), make_shape(shape, 267, 2), {});
  }
}

TEST(PointPca, APerfectCopyHasNoErrorAndScoresFive) {
  for (const char* shape : {"voxel shell", "flat plane", "line", "dense cluster"}) {
    const Cloud cloud = make_shape(shape, 5000, 1);
    const MetricResult result = score_pair(cloud, cloud, make_options("pointpca"));
    EXPECT_THAT(get_predictor_values(result), testing::Each(testing::Pair(testing::_, 0)));
    EXPECT_EQ(result.score, 5);
  }
}

TEST(PointPca, StatesItsParametersAndScoresOnlyThoseOfItsModel) {
  const Cloud voxels = make_shape("flat plane", 100, 1);
  const MetricResult usual =
      score_pair(voxels, voxels,
                 make_options("pointpca", {{"radius_ratio", "8e-3"}, {"colour_space", "RGB"}}));
  EXPECT_EQ(usual.parameters,
            (Parameters{
                {"radius_ratio", "0.008"}, {"radius", "1"}, {"k", "9"}, {"colour_space", "rgb"}}));
  EXPECT_TRUE(usual.score);

  const MetricResult other =
      score_pair(voxels, voxels, make_options("pointpca", {{"colour_space", "YCbCr"}}));
  EXPECT_EQ(other.predictors.size(), 46);
  EXPECT_FALSE(other.score);
  EXPECT_THAT(other.no_score_reason, testing::HasSubstr("colour_space = rgb, not ycbcr"));
}

}  // namespace
}  // namespace pcqa::test
