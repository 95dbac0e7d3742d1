#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/baselines/reference_implementation.h"
#include "tests/unit/metrics/helpers.h"

namespace pcqa::test {
namespace {

// `tolerance` is relative. Only the predictors of `options`' metric are compared.
void expect_values(const Cloud& reference, const Cloud& distorted, const ScoreOptions& options,
                   const PredictorValues& expected, double tolerance) {
  for_each_backend(reference, distorted, options, [&](const MetricResult& result) {
    int compared_count = 0;
    for (const auto& [name, value] : get_predictor_values(result)) {
      if (!expected.contains(name)) continue;
      EXPECT_NEAR(value, expected.at(name), tolerance * expected.at(name) + 1e-12) << name;
      ++compared_count;
    }
    EXPECT_GE(compared_count, 2);
  });
}

// Repeats every `step`th point with another colour.
Cloud add_duplicates(Cloud cloud, std::size_t step) {
  for (std::size_t i = 0, count = cloud.points.size(); i < count; i += step) {
    Point point = cloud.points[i];
    point.colour = cloud.points[(i + 1) % count].colour;
    cloud.points.push_back(point);
  }
  return cloud;
}

Cloud generate_scan(std::size_t point_count) {
  return synthetic::generate_cloud({.points = point_count, .variant = 2, .voxels = false});
}

Cloud add_noise(const Cloud& cloud) {
  return synthetic::add_colour_noise(
      synthetic::add_geometry_noise(cloud, 0.004F * synthetic::get_longest_extent(cloud)), 9);
}

TEST(Pcqm, EqualsTheReferenceImplementationWithDuplicatesAndOtherParameters) {
  const Cloud scan = generate_scan(1200);
  const Cloud reference = add_duplicates(scan, 5);
  const Cloud distorted = add_duplicates(add_noise(scan), 3);
  expect_values(
      reference, distorted,
      make_options("pcqm", {{"radius_ratio", "0.15"}, {"radius_factor", "1.5"}, {"k", "27"}}),
      compute_expected_pcqm(reference, distorted, 0.15, 1.5, 27), 1e-4);
}

TEST(Pcqm, EqualsTheReferenceImplementationOnEqualGeometry) {
  const Cloud reference = generate_scan(900);
  const Cloud distorted = synthetic::add_colour_noise(reference, 9);
  PredictorValues expected = compute_expected_pcqm(reference, distorted, 0.15, 2, 20);
  expected.erase("f3");  // 0 but for rounding.
  expect_values(reference, distorted, make_options("pcqm", {{"radius_ratio", "0.15"}}), expected,
                1e-4);
}

TEST(Pcqm, SumsNeighbourhoodsLargerThanOneBatch) {
  // Repeating every point changes no mean, if k grows with it.
  const Cloud reference = generate_scan(2500);
  const Cloud distorted = add_noise(reference);
  const auto expected = get_predictor_values(
      score_pair(reference, distorted, make_options("pcqm", {{"radius_ratio", "1"}})));
  const auto values = get_predictor_values(score_pair(
      [&] {
        Cloud twice = reference;
        twice.points.append_range(reference.points);
        return twice;
      }(),
      distorted, make_options("pcqm", {{"radius_ratio", "1"}})));
  for (const auto& [name, value] : values)
    EXPECT_NEAR(value, expected.at(name), 1e-4 * value) << name;
}

TEST(Pcqm, IsZeroForAnExactCopy) {
  const Cloud cloud = synthetic::generate_cloud({.points = 5000});
  for (const auto& [name, value] : get_predictor_values(
           score_pair(cloud, cloud, make_options("pcqm", {{"radius_ratio", "0.03"}})))) {
    EXPECT_NEAR(value, 0, 1e-6) << name;
  }
}

TEST(Pcqm, NamesTheCauseForACloudFarFromTheOrigin) {
  Cloud small = generate_scan(500);
  small.origin = {5e5, 4e6, 0};
  EXPECT_THAT(score_pair(small, small, make_options("pcqm")).findings,
              testing::Contains(testing::Field(&Finding::kind, "far_from_origin")));
  Cloud large = generate_scan(40'000);
  large.origin = small.origin;
  EXPECT_THAT([&] { score_pair(large, large, make_options("pcqm")); },
              testing::ThrowsMessage<LimitError>(testing::HasSubstr("translate both clouds")));
}

TEST(PointSsimAndAngular, EqualTheReferenceImplementationWithOtherParameters) {
  const Cloud reference = generate_scan(1200);
  const Cloud distorted = add_duplicates(add_noise(reference), 4);
  const PredictorValues expected = compute_expected_pointssim(reference, distorted, 0.15, 7);
  expect_values(reference, distorted,
                make_options("pointssim", {{"radius_ratio", "0.15"}, {"k", "7"}}), expected, 1e-4);
  expect_values(reference, distorted, make_options("angular", {{"radius_ratio", "0.15"}}), expected,
                1e-5);
}

TEST(PointSsimAndAngular, EqualTheReferenceImplementationWithUndefinedAndRankDeficientFits) {
  const Cloud reference = make_shape("float volume", 1200, 1);
  const Cloud distorted = make_shape("float volume", 1000, 2);
  const PredictorValues expected = compute_expected_pointssim(reference, distorted, 0.11, 4);
  expect_values(reference, distorted, make_options("angular", {{"radius_ratio", "0.11"}}), expected,
                1e-5);
  const MetricResult result =
      score_pair(reference, distorted, make_options("angular", {{"radius_ratio", "0.11"}}));
  EXPECT_THAT(result.findings,
              testing::Contains(testing::Field(&Finding::kind, "undefined_normals")));
}

TEST(PointSsimAndAngular, EqualTheReferenceImplementationWithPointsOnTheSpheresBoundary) {
  // The radius is 5 cells. Float holds the distances exactly at the first two scales only.
  const auto make_terrain = [](float phase, double scale) {
    Cloud cloud;
    cloud.has_colour = true;
    for (int x = 0; x <= 40; ++x) {
      for (int y = 0; y <= 20; ++y) {
        const float z = std::round(3 * std::sin(0.3F * x + phase) + 2 * std::sin(0.02F * x * y));
        cloud.points.push_back({static_cast<float>(x), static_cast<float>(y), z, {}});
      }
    }
    return synthetic::transform(cloud, scale);
  };
  for (const double scale : {1.0, 0.5, 0.1}) {
    SCOPED_TRACE(scale);
    const Cloud reference = make_terrain(0, scale);
    const Cloud distorted = make_terrain(0.4F, scale);
    expect_values(reference, distorted, make_options("angular", {{"radius_ratio", "0.125"}}),
                  compute_expected_pointssim(reference, distorted, 0.125, 12), 1e-6);
  }
}

TEST(PointSsimAndAngular, AreOneForAnExactCopyAndForATranslatedPlane) {
  const Cloud voxels = synthetic::generate_cloud({.points = 5000});
  const Cloud plane = make_shape("flat plane", 2000, 1);
  for (const char* metric : {"pointssim", "angular"}) {
    const ScoreOptions options = make_options(metric, {{"radius_ratio", "0.1"}});
    const auto is_one = testing::Each(testing::Pair(testing::_, 1));
    EXPECT_THAT(get_predictor_values(score_pair(voxels, voxels, options)), is_one);
    EXPECT_THAT(
        get_predictor_values(score_pair(plane, synthetic::transform(plane, 1, {0, 0, 1}), options)),
        is_one);
  }
}

TEST(Angular, FitsNeighbourhoodsLargerThanOneBatch) {
  // With every point in every fit, two planes give the angle between them.
  const Cloud plane = make_shape("flat plane", 7000, 1);
  const Cloud tilted = synthetic::rotate(plane, {1, 0, 0}, 18);
  const auto values = get_predictor_values(
      score_pair(plane, tilted, make_options("angular", {{"radius_ratio", "1"}})));
  EXPECT_NEAR(values.at("mean_similarity"), 0.8, 1e-6);
}

TEST(PointToDistribution, EqualsTheReferenceImplementation) {
  const Cloud shell = make_shape("voxel shell", 900, 1);
  Cloud shell_and_plane = shell;  // The plane's points are singular.
  shell_and_plane.points.append_range(
      synthetic::transform(make_shape("flat plane", 300, 3), 1, {0, 0, 30}).points);
  const std::vector<std::pair<Cloud, Cloud>> pairs{
      {shell, make_shape("scaled voxels", 700, 2)},
      {shell_and_plane, synthetic::keep_random(shell_and_plane, 0.6)},
      {shell_and_plane, synthetic::add_colour_noise(shell_and_plane, 20)},
      {make_shape("flat plane", 500, 1),
       synthetic::set_colour_black(make_shape("flat plane", 500, 2))},
  };
  for (const auto& [reference, distorted] : pairs) {
    expect_values(reference, distorted, make_options("point-to-distribution", {{"k", "17"}}),
                  compute_expected_point_to_distribution(reference, distorted, 1, 17), 1e-9);
  }
}

TEST(PointToDistribution, DoesNotDependOnAPowerOfTwoScale) {
  const Cloud reference = generate_scan(900);
  const Cloud distorted = add_noise(reference);
  const ScoreOptions options = make_options("point-to-distribution");
  const MetricResult result = score_pair(reference, distorted, options);
  const double side =
      synthetic::get_longest_extent(reference) / std::stod(result.parameters.at("unit"));
  EXPECT_THAT(side, testing::AllOf(testing::Gt(512), testing::Le(1024)));
  expect_values(synthetic::transform(reference, 0x1p-20), synthetic::transform(distorted, 0x1p-20),
                options, get_predictor_values(result), 1e-9);
}

Cloud add_normals_and_reflectance(Cloud cloud) {
  for (const Point& p : cloud.points) {
    cloud.normals.push_back({std::sin(p.colour.r * 1.0F), std::cos(p.colour.g * 1.0F), 0.7F});
    cloud.reflectance.push_back(256.0F * p.colour.r + p.colour.b);
  }
  cloud.has_integer_reflectance = true;
  cloud.reflectance_peak = 65535;
  return cloud;
}

TEST(PcErrorOptions, EqualTheReferenceImplementation) {
  const std::vector<std::pair<std::string, std::string>> changes{
      {"duplicates", "average"},   {"duplicates", "first"},      {"duplicates", "keep"},
      {"colour_match", "nearest"}, {"colour_match", "weighted"}, {"colour_match", "min"},
      {"colour_match", "max"},     {"average_normals", "false"}, {"mse_space", "rgb"},
      {"mse_space", "ycgco"}};
  // At the smaller scales, squared distances less than 1e-8 apart are ties.
  for (const auto& [shape, scale] :
       {std::pair{"voxel solid", 1.0}, {"voxel solid", 0.1}, {"float volume", 2e-4}}) {
    const Cloud reference = add_normals_and_reflectance(
        synthetic::transform(add_duplicates(make_shape(shape, 250, 1), 4), scale));
    const Cloud distorted = add_normals_and_reflectance(
        synthetic::transform(add_duplicates(make_shape(shape, 120, 2), 3), scale));
    for (const auto& [name, value] : changes) {
      SCOPED_TRACE(testing::Message()
                   << shape << " times " << scale << ", " << name << " = " << value);
      Parameters options{{"duplicates", "average"},   {"colour_match", "mean"},
                         {"average_normals", "true"}, {"mse_space", "ycbcr"},
                         {"ties", "pc_error"},        {"per_direction", "true"}};
      options[name] = value;
      const auto values =
          get_predictor_values(score_pair(reference, distorted, make_options("psnr", options)));
      for (const auto& [predictor, expected] :
           compute_expected_pc_error(reference, distorted, options)) {
        EXPECT_NEAR(values.at(predictor), expected, 1e-6 * expected) << predictor;
      }
    }
  }
}

}  // namespace
}  // namespace pcqa::test
