#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/engine/cloud_summary.h"
#include "core/io/decode.h"
#include "core/io/sources.h"
#include "core/metrics/psnr/nearest_distances.h"
#include "core/metrics/psnr/order_statistic.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/metrics/helpers.h"
#include "tests/unit/metrics/reference_implementation.h"

namespace pcqa::test {
namespace {

Cloud make_cloud_from(std::initializer_list<Point> points) {
  Cloud cloud;
  cloud.points = points;
  cloud.has_colour = true;
  return cloud;
}

Cloud add_normals(Cloud cloud) {
  for (const Point& p : cloud.points) cloud.normals.push_back({std::sin(p.x), std::cos(p.y), 0.7F});
  return cloud;
}

void expect_brute_force_psnr(const Cloud& reference, const Cloud& distorted) {
  const auto expected = compute_expected_psnr(reference, distorted, 100);
  for_each_backend(reference, distorted, make_options("psnr", {{"peak", "100"}}),
                   [&](const MetricResult& result) {
                     const auto values = get_predictor_values(result);
                     for (const auto& [name, value] : expected) {
                       if (value == values.at(name)) continue;  // Perhaps infinite.
                       EXPECT_NEAR(values.at(name), value, 1e-6 * std::abs(value)) << name;
                     }
                   });
}

TEST(Psnr, EqualsTheReferenceImplementationWithTheFilesNormals) {
  for (const char* from : {"voxel solid", "scaled voxels", "line", "outliers"}) {
    for (const char* to : {"voxel shell", "flat plane", "dense cluster", "far away", "very far"}) {
      SCOPED_TRACE(std::string(from) + " to " + to);
      expect_brute_force_psnr(add_normals(make_shape(from, 500, 1)), make_shape(to, 400, 2));
    }
  }
}

TEST(Psnr, EqualsTheReferenceImplementationWithEstimatedNormals) {
  const Cloud scan = synthetic::generate_cloud({.points = 3000, .voxels = false});
  expect_brute_force_psnr(scan, synthetic::compress(scan, 4));
  expect_brute_force_psnr(make_shape("float volume", 7, 1), make_shape("float volume", 3, 2));
}

TEST(Psnr, MatchesAreExactWhereFloatCannotTellThePointsApart) {
  const Cloud plane = make_shape("flat plane", 1500, 1);
  expect_brute_force_psnr(
      add_normals(plane),
      synthetic::transform(make_shape("flat plane", 1500, 2), 1, {0, 0, 30'000}));
}

TEST(Psnr, MatchesAreExactBetweenSlantedPlanesThatFaceEachOtherFromAfar) {
  const Cloud plane = add_normals(make_shape("tilted plane", 2500, 1));
  for (const double gap : {1e3, 1e5}) {
    expect_brute_force_psnr(plane, synthetic::transform(make_shape("tilted plane", 2500, 2), 1,
                                                        {-0.3 * gap, 0.6 * gap, gap}));
  }
}

TEST(Psnr, KeepsTheFirstThirtyOfManyTies) {
  // Circles with 36 and 108 integer points, each the same distance from any point on the axis.
  for (const int radius : {65, 1105}) {
    Cloud circle = make_cloud_from({});
    for (int x = -radius; x <= radius; ++x) {
      const auto y = static_cast<float>(std::sqrt(radius * radius - x * x));
      if (double{y} * y != radius * radius - x * x) continue;
      const Colour colour{static_cast<std::uint8_t>(circle.points.size()), 0, 0, 0};
      for (const float side : {y, -y})
        circle.points.push_back({static_cast<float>(x), side + 0, 0, colour});
    }
    Cloud axis = make_cloud_from({});
    for (int z = 1; z < 100; ++z)
      axis.points.push_back({0, 0, static_cast<float>(z), {255, 9, 9, 0}});
    expect_brute_force_psnr(add_normals(axis), circle);
  }
}

TEST(Psnr, TakesTheFloorOfDuplicatesAndIsInfiniteWithoutError) {
  const Cloud twice = make_cloud_from({{1, 2, 3, {10, 20, 30, 0}}, {1, 2, 3, {11, 21, 31, 0}}});
  const MetricResult result =
      score_pair(twice, make_cloud_from({twice.points.front()}), make_options("psnr"));
  for (const auto& [name, value] : get_predictor_values(result)) {
    EXPECT_EQ(value, name.ends_with("psnr") ? INFINITY : 0) << name;
  }
  EXPECT_FALSE(result.score);
}

TEST(Psnr, ReportsDistancesInTheFilesUnits) {
  // The reference's points are 0, 1, ... 199 from the distorted cloud's single point.
  Cloud line = make_cloud_from({});
  for (float x = 0; x < 200; ++x) line.points.push_back({x, 0, 0, {}});
  const auto values = get_predictor_values(
      score_pair(line, make_cloud_from({{0, 0, 0, {}}}), make_options("psnr")));
  EXPECT_EQ(values.at("d1_mse_ab"), 199 * 399 / 6.0);
  EXPECT_EQ(values.at("d1_mse_ba"), 0);
  EXPECT_EQ(values.at("chamfer_distance"), 99.5 / 2);
  EXPECT_EQ(values.at("rms_distance"), std::sqrt(199 * 399 / 6.0));
  EXPECT_EQ(values.at("p95_distance"), 189);
  EXPECT_EQ(values.at("max_distance"), 199);
  for (const char* name : {"d2_mse_ab", "reflectance_mse", "min_nearest_distance"})
    EXPECT_FALSE(values.contains(name));
}

TEST(Psnr, SelectsTheSameOrderStatisticAsSorting) {
  std::vector<float> values;
  for (int i = 0; i < 300'000; ++i)
    values.push_back(i % 3 == 0 ? 0 : std::abs(std::tan(i % 1009 * 1.0F)) + i * 1e-9F);
  std::vector<float> sorted = values;
  std::ranges::sort(sorted);
  for (const std::size_t index : {0, 99'999, 100'000, 284'999, 299'999}) {
    EXPECT_EQ(psnr::select_order_statistic(values, index, get_workers()), sorted[index]);
  }
}

TEST(Psnr, StatesTheSourceOfThePeak) {
  const Cloud cloud = make_cloud_from({{0, 0, 0, {}}, {0, 2, 0, {}}, {3, 6, 0, {}}});
  const auto expect_peak = [&](const std::string& requested, const std::string& peak,
                               const std::string& source) {
    const MetricResult result =
        score_pair(cloud, cloud, make_options("psnr", {{"peak", requested}}));
    EXPECT_EQ(result.parameters.at("peak"), peak);
    EXPECT_EQ(result.parameters.at("peak_source"), source);
    return get_predictor_values(result);
  };
  expect_peak("", "7", "inferred");
  expect_peak("9", "9", "given");
  EXPECT_EQ(expect_peak("nearest", "5", "nearest").at("min_nearest_distance"), 2);
}

TEST(Psnr, FindsTheOneIsolatedVoxelForTheNearestPeak) {
  Cloud cloud = make_cloud_from({{150, 90, 3, {}}});
  for (float x = 0; x < 160; ++x) {
    for (float y = 0; y < 100; ++y) cloud.points.push_back({x, y, 0, {}});
  }
  const auto values =
      get_predictor_values(score_pair(cloud, cloud, make_options("psnr", {{"peak", "nearest"}})));
  EXPECT_EQ(values.at("min_nearest_distance"), 1);
  EXPECT_EQ(values.at("max_nearest_distance"), 3);
}

TEST(Psnr, TheNearestDistanceRangeEqualsBruteForceOnEveryShape) {
  for (const char* shape : kDegenerateShapes) {
    SCOPED_TRACE(shape);
    const CloudIndex cloud(merge_duplicates(make_shape(shape, 500, 1), get_workers()),
                           SearchBackend::kSimd, get_workers());
    std::vector<double> distances;
    for (const Point& point : cloud.points()) {
      double nearest = INFINITY;
      for (const Point& other : cloud.points()) {
        if (&other != &point) nearest = std::min(nearest, precise_squared_distance(point, other));
      }
      distances.push_back(std::sqrt(nearest));
    }
    for_each_instruction_set([&] {
      const psnr::DistanceRange range = psnr::compute_nearest_distance_range(
          cloud, get_merged_points(cloud.cloud()), get_workers());
      EXPECT_EQ(range.min, std::ranges::min(distances));
      EXPECT_EQ(range.max, std::ranges::max(distances));
    });
  }
}

TEST(Psnr, OmitsD2WithoutNormalsIfEstimationIsOff) {
  const Cloud cloud = make_shape("voxel shell", 100, 1);
  const MetricResult result =
      score_pair(cloud, cloud, make_options("psnr", {{"estimate_normals", "false"}}));
  EXPECT_EQ(result.parameters.at("normals"), "none");
  EXPECT_FALSE(get_predictor_values(result).contains("d2_mse"));
}

TEST(Psnr, UsesZeroNormalsAsTheyAreIfEstimationIsOff) {
  Cloud plane = make_cloud_from({});
  for (float x = 0; x < 8; ++x) {
    for (float y = 0; y < 8; ++y) {
      plane.points.push_back({x, y, 0, {}});
      plane.normals.push_back({0, 0, x < 2 ? 0.0F : 1.0F});
    }
  }
  const Cloud above = synthetic::transform(plane, 1, {0, 0, 2});
  for (const char* duplicates : {"average", "keep"}) {
    const MetricResult result = score_pair(
        plane, above,
        make_options("psnr", {{"estimate_normals", "false"}, {"duplicates", duplicates}}));
    EXPECT_EQ(get_predictor_values(result).at("d2_mse"), 4 * 0.75);
    EXPECT_EQ(result.parameters.at("normals"), "file");
    EXPECT_THAT(result.findings, testing::IsEmpty());
  }
}

TEST(Psnr, OmitsD2ForANonFiniteNormalIfEstimationIsOff) {
  Cloud plane = add_normals(make_shape("flat plane", 100, 1));
  const Cloud above = synthetic::transform(plane, 1, {0, 0, 2});
  for (const float component : {NAN, INFINITY}) {
    plane.normals[7].z = component;
    const MetricResult result =
        score_pair(plane, above, make_options("psnr", {{"estimate_normals", "false"}}));
    EXPECT_THAT(get_predictor_values(result),
                testing::Each(testing::Key(testing::Not(testing::StartsWith("d2")))));
    EXPECT_EQ(get_predictor_values(result).at("d1_mse"), 4);
    EXPECT_THAT(result.findings,
                testing::ElementsAre(testing::Field(&Finding::kind, "missing_normals")));
  }
}

TEST(Psnr, ComparesReflectanceWithItsPeakAndReportsItsLoss) {
  Cloud reference = make_cloud_from({{0, 0, 0, {}}, {1, 0, 0, {}}});
  Cloud distorted = reference;
  reference.reflectance = {0.25, 0.75};
  reference.reflectance_peak = 1;
  EXPECT_THAT(score_pair(reference, distorted, make_options("psnr")).findings,
              testing::Contains(testing::Field(&Finding::kind, "wrong_reflectance")));
  distorted.reflectance = {0.25, 0.25};
  const auto get_value = [&](const Parameters& parameters, const std::string& name) {
    return get_predictor_values(score_pair(reference, distorted, make_options("psnr", parameters)))
        .at(name);
  };
  EXPECT_EQ(get_value({}, "reflectance_mse"), 0.125);
  EXPECT_NEAR(get_value({}, "reflectance_psnr"), 10 * std::log10(8), 1e-12);
  EXPECT_NEAR(get_value({{"reflectance_peak", "5"}}, "reflectance_hausdorff_psnr"), 20, 1e-12);
}

TEST(Psnr, TheDefaultPeakFollowsTheFilesOwnCoordinates) {
  for (const auto& [rows, peak] : {std::pair{"0 0 0\n1 1 1023", 1023.0},
                                   {"0 0 0\n1 1 1024", 2047},
                                   {"900 900 900\n901 901 901", 1023},
                                   {"-1 900 900\n9 901 901", 15},
                                   {"0 0 0\n0 0 0", 1},
                                   {"0.5 0 0\n0.5 0 0", 1},
                                   {"7 0 0\n9.5 1 1", 2.5},
                                   {"500000001 0 0\n500000004 1 1", 536870911}}) {
    SCOPED_TRACE(rows);
    const std::string file =
        std::string("ply\nformat ascii 1.0\nelement vertex 2\nproperty double x\n") +
        "property double y\nproperty double z\nend_header\n" + rows;
    MemorySource to_summarise(file);
    EXPECT_EQ(summarise_cloud(to_summarise, {}, get_workers()).peak, peak);
    MemorySource to_score(file);
    const Cloud cloud = decode_cloud(to_score, {}, get_workers());
    EXPECT_EQ(std::stod(score_pair(cloud, cloud, make_options("psnr")).parameters.at("peak")),
              peak);
  }
}

TEST(Psnr, EstimatesTheNormalsThatTheFileLacksAndSaysSo) {
  Cloud plane = make_shape("flat plane", 900, 1);
  const Cloud above = synthetic::transform(plane, 1, {0.25, 0, 2});
  const auto expect = [&](const std::string& source, std::size_t findings) {
    const MetricResult result = score_pair(plane, above, make_options("psnr"));
    EXPECT_NEAR(get_predictor_values(result).at("d2_mse"), 4, 1e-9);
    EXPECT_EQ(result.parameters.at("normals"), source);
    EXPECT_EQ(std::ranges::count_if(result.findings,
                                    [](const Finding& f) { return f.kind == "missing_normals"; }),
              findings);
  };
  expect("estimated", 0);
  plane.normals.assign(plane.points.size(), {0, 0, 0});
  expect("estimated", 1);
  plane.normals.assign(plane.points.size(), {0, 0, -1});
  expect("file", 0);
  plane.normals[0] = {NAN, 0, 1};
  plane.normals[1] = {INFINITY, 0, 0};
  plane.normals[2] = {0, 0, 0};
  expect("file", 1);
}

}  // namespace
}  // namespace pcqa::test
