#include <algorithm>
#include <cmath>
#include <random>
#include <ranges>

#include "core/integrity/weighted_median.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/integrity/checker_fixture.h"

namespace pcqa {
namespace {

using namespace synthetic;
using test::CheckerFixture;

struct Ball {
  Vec3f centre;
  float radius;

  bool contains(const Point& point) const {
    return squared_length(get_position(point) - centre) < radius * radius;
  }
};

// The point with the largest z among those at `height`, a fraction of the cloud's height.
Vec3f find_front_point(const Cloud& cloud, float height) {
  const auto [low, high] = std::ranges::minmax(cloud.points | std::views::transform(&Point::y));
  const auto get_depth = [&](const Point& point) {
    return std::abs((point.y - low) / (high - low) - height) < 0.01F ? point.z : -INFINITY;
  };
  return get_position(std::ranges::max(cloud.points, {}, get_depth));
}

// Applies `distort` to the part of `cloud` in `ball`.
template <typename Distort>
Cloud distort_ball(Cloud cloud, const Ball& ball, const Distort& distort) {
  Cloud part = cloud;
  std::erase_if(part.points, [&](const Point& point) { return !ball.contains(point); });
  std::erase_if(cloud.points, [&](const Point& point) { return ball.contains(point); });
  return test::concatenate_clouds(std::move(cloud), distort(std::move(part)));
}

Cloud remove_all_points(const Cloud& /*part*/) { return {}; }

Cloud paint_green(Cloud part) {
  for (Point& point : part.points) point.colour = {0, 255, 0, 0};
  return part;
}

Cloud paint_mean_colour(Cloud part) {
  Vec3d sum{};
  for (const Point& p : part.points)
    sum = sum + vec3_cast<double>(Vec3<int>{p.colour.r, p.colour.g, p.colour.b});
  const auto [r, g, b] = vec3_cast<std::uint8_t>(1.0 / part.points.size() * sum);
  for (Point& point : part.points) point.colour = {r, g, b, 0};
  return part;
}

void expect_local_violation(const CheckerFixture& fixture, Cloud distorted, const Ball& ball,
                            const std::string& kind, double max_score) {
  SCOPED_TRACE(kind);
  const IntegrityReport report = fixture.check_cloud(std::move(distorted));
  ASSERT_EQ(report.violations.size(), 1);
  const Finding& finding = report.violations[0].finding;
  EXPECT_EQ(finding.kind, kind);
  EXPECT_LE(report.apply_rules(5), max_score) << finding.message;
  EXPECT_THAT(finding.message, testing::HasSubstr("within "));
  const Vec3d offset = finding.location.value().centre - vec3_cast<double>(ball.centre);
  EXPECT_LT(std::sqrt(squared_length(offset)), 1.2 * ball.radius) << finding.message;
}

// Lengths are those of a 10-bit cloud, scaled to `reference`.
void expect_local_damage_is_found(const Cloud& reference) {
  const CheckerFixture fixture(reference);
  const float unit = get_longest_extent(reference) / 1000;
  const Ball face{find_front_point(reference, 0.9F), 35 * unit};
  const Ball head{face.centre, 120 * unit};
  const auto quantise = [&](Cloud part) { return quantise_geometry(std::move(part), 16 * unit); };
  expect_local_violation(fixture, distort_ball(reference, face, paint_green), face, "wrong_colours",
                         4.2);
  expect_local_violation(fixture, distort_ball(reference, face, remove_all_points), face,
                         "missing_region", 4.2);
  expect_local_violation(fixture, distort_ball(reference, head, paint_mean_colour), head,
                         "wrong_colours", 4);
  expect_local_violation(fixture, distort_ball(reference, head, quantise), head, "local_damage", 4);
  fixture.expect_violation(add_outliers(reference, 1500), "stray_points: .*within", 4.5);
}

TEST(LocalDamage, IsFoundOnLongdress) {
  const auto path = test::find_real_data("clouds/longdress.ply");
  if (!path) GTEST_SKIP() << "PCQA_TEST_DATA has no real clouds";
  expect_local_damage_is_found(test::load_cloud(*path));
}

TEST(LocalDamage, IsFoundOnSyntheticClouds) {
  for (const unsigned variant : {4, 5, 6, 7}) {
    SCOPED_TRACE(variant);
    expect_local_damage_is_found(
        generate_cloud({.points = 120'000, .variant = variant, .voxels = variant % 2 == 0}));
  }
}

TEST(LocalDamage, StandsOutFromCompression) {
  const Cloud reference = generate_cloud({.points = 100'000, .variant = 1});
  const CheckerFixture fixture(reference);
  const Ball ball{find_front_point(reference, 0.6F), 0.05F * get_longest_extent(reference)};
  const Cloud decoded = compress(reference, 2);
  expect_local_violation(fixture, distort_ball(decoded, ball, paint_green), ball, "wrong_colours",
                         4.2);
  expect_local_violation(fixture, distort_ball(decoded, ball, remove_all_points), ball,
                         "missing_region", 4.5);
}

TEST(LocalDamage, ThePenaltyGrowsContinuouslyWithTheColourError) {
  const Cloud reference = generate_cloud({.points = 20'000});
  const CheckerFixture fixture(reference);
  const Ball ball{find_front_point(reference, 0.5F), 0.08F * get_longest_extent(reference)};
  double previous = 5;
  for (int shift = 0; shift <= 40; shift += 2) {
    const double score = fixture.compute_max_score(distort_ball(reference, ball, [&](Cloud part) {
      for (Point& p : part.points)
        p.colour.g = p.colour.g < 128 ? p.colour.g + shift : p.colour.g - shift;
      return part;
    }));
    EXPECT_THAT(score, testing::AllOf(testing::Le(previous), testing::Gt(previous - 0.4))) << shift;
    previous = score;
  }
  EXPECT_LT(previous, 4.2);
}

TEST(LocalDamage, ThePenaltyGrowsGraduallyWithTheRadiusOfAHole) {
  const Cloud reference = generate_cloud({.points = 60'000});
  const CheckerFixture fixture(reference);
  double previous = 5;
  for (int step = 1; step <= 24; ++step) {
    const Ball ball{find_front_point(reference, 0.5F),
                    0.002F * step * get_longest_extent(reference)};
    const double score =
        fixture.compute_max_score(distort_ball(reference, ball, remove_all_points));
    EXPECT_THAT(score, testing::AllOf(testing::Lt(previous + 0.1), testing::Gt(previous - 0.7)))
        << step;
    previous = score;
  }
  EXPECT_LT(previous, 4);
}

TEST(LocalDamage, ImpulseNoiseIsNotLocal) {
  const Cloud reference = generate_cloud({.points = 50'000});
  const CheckerFixture fixture(reference);
  std::mt19937 random(1);
  for (const double fraction : {0.001, 0.01, 0.05, 0.2}) {
    Cloud distorted = reference;
    for (Point& point : distorted.points) {
      const std::uint8_t level = random() % 2 * 255;
      if (std::bernoulli_distribution(fraction)(random)) point.colour = {level, level, level, 0};
    }
    EXPECT_EQ(fixture.format_findings(distorted), "") << fraction;
  }
}

// Scales each colour's distance from its grey by `saturation`.
Cloud scale_saturation(Cloud cloud, double saturation) {
  for (Point& point : cloud.points) {
    const Colour c = point.colour;
    const auto scale_level = [&](double level) {
      return static_cast<std::uint8_t>(
          std::lround(std::lerp((c.r + c.g + c.b) / 3.0, level, saturation)));
    };
    point.colour = {scale_level(c.r), scale_level(c.g), scale_level(c.b), 0};
  }
  return cloud;
}

TEST(LocalDamage, GlobalDesaturationIsNotLocalToTheMostSaturatedRegion) {
  const Cloud pale = scale_saturation(generate_cloud({.points = 50'000}), 0.15);
  const Ball ball{find_front_point(pale, 0.5F), 0.05F * get_longest_extent(pale)};
  const Cloud reference = distort_ball(pale, ball, paint_green);
  const CheckerFixture fixture(reference);
  for (const double saturation : {0.9, 0.8, 0.7})
    EXPECT_EQ(fixture.format_findings(scale_saturation(reference, saturation)), "") << saturation;
  expect_local_violation(fixture, pale, ball, "wrong_colours", 4.2);
  expect_local_violation(fixture, scale_saturation(pale, 0.8), ball, "wrong_colours", 4.2);
}

TEST(LocalDamage, TheOnlyColouredRegionTurningGreyIsFound) {
  const Cloud grey = convert_to_greyscale(generate_cloud({.points = 50'000}));
  const Ball ball{find_front_point(grey, 0.5F), 0.04F * get_longest_extent(grey)};
  const Cloud reference = distort_ball(grey, ball, paint_green);
  expect_local_violation(CheckerFixture(reference), convert_to_greyscale(reference), ball,
                         "wrong_colours", 4.2);
}

TEST(LocalDamage, GlobalDistortionsOfRealScansAreNotLocal) {
  const auto directory = test::find_real_data("clouds");
  if (!directory) GTEST_SKIP() << "PCQA_TEST_DATA has no real clouds";
  const Cloud lion = test::load_cloud(*directory / "lion.ply");
  EXPECT_EQ(CheckerFixture(lion).format_findings(scale_saturation(lion, 0.8)), "");
  const Cloud office = test::load_cloud(*directory / "office.ply");
  const CheckerFixture fixture(office);
  EXPECT_EQ(fixture.format_findings(scale_saturation(office, 0.6)), "");
  // About half the median point spacing.
  for (const Vec3d& offset : {Vec3d{0.0042, 0, 0}, Vec3d{0, 0.0042, 0}})
    EXPECT_EQ(fixture.format_findings(transform(office, 1, offset)), "");
}

TEST(WeightedMedian, IsTheSmallestValueWithHalfOfTheWeightAtOrBelowIt) {
  using integrity::compute_weighted_median;
  EXPECT_EQ(compute_weighted_median({{7, 1}}), 7);
  EXPECT_EQ(compute_weighted_median({{4, 1}, {1, 1}, {3, 1}, {2, 1}}), 2);
  EXPECT_EQ(compute_weighted_median({{9, 5}, {1, 1}, {0, 0}, {2, 3}}), 9);
}

TEST(LocalDamage, TheLocationIsInTheFilesCoordinates) {
  Cloud reference = generate_cloud({.points = 20'000});
  reference.origin = {500'000, 4'000'000, 0};
  const Ball ball{find_front_point(reference, 0.5F), 0.06F * get_longest_extent(reference)};
  const auto report =
      CheckerFixture(reference).check_cloud(distort_ball(reference, ball, paint_green));
  EXPECT_NEAR(report.violations.at(0).finding.location.value().centre.y, 4'000'000 + ball.centre.y,
              ball.radius);
}

}  // namespace
}  // namespace pcqa
