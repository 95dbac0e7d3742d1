#include "core/integrity/integrity_checker.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <cfloat>
#include <cmath>
#include <random>

#include "core/base/low_discrepancy_permutation.h"
#include "core/cloud/colour.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/integrity/checker_fixture.h"

namespace pcqa {
namespace {

using namespace synthetic;
using test::CheckerFixture;
using test::concatenate_clouds;
using test::get_workers;
using test::load_cloud;
using testing::HasSubstr;

const Cloud& get_dancer() {
  static const Cloud cloud = generate_cloud({.points = 100'000});
  return cloud;
}

// Point i of `count` is at `get_position_at(i, random)`, where random() is uniform from 0 to 1.
template <typename PositionFunction>
Cloud make_cloud_from_function(int count, const PositionFunction& get_position_at) {
  std::mt19937 engine(7);
  const auto random = [&] { return std::uniform_real_distribution<float>()(engine); };
  Cloud cloud;
  cloud.has_colour = true;
  for (int i = 0; i < count; ++i) {
    const std::array<float, 3> p = get_position_at(i, random);
    cloud.points.push_back({p[0], p[1], p[2], {170, 120, 90, 0}});
  }
  return add_colour_noise(std::move(cloud), 20);
}

Cloud make_wall() {
  return make_cloud_from_function(40'000, [](int i, auto&) {
    const auto row = i / 200;
    return std::array{float(i % 200), float(row), 0.F};
  });
}

void expect_gross_failures_are_capped(const Cloud& reference) {
  const CheckerFixture fixture(reference);
  fixture.expect_violation(remove_top(reference, 0.1), "missing_region: about ([6-9]|10)% ", 3);
  fixture.expect_violation(remove_top(reference, 0.5), "missing_region: about (4[5-9]|50)% ", 2);
  fixture.expect_violation(add_outliers(reference, reference.points.size() / 5),
                           "stray_points: ", 2.5);
  fixture.expect_violation(set_colour_black(reference), "wrong_colours: .* is black", 2);
  fixture.expect_violation(convert_to_greyscale(reference), "wrong_colours: .* is grey", 3);
  fixture.expect_violation(permute_channels(reference, {2, 1, 0}), "wrong_colours: .*red and blue",
                           3);
  fixture.expect_violation(generate_cloud({.points = 20'000, .variant = 3}), "unrelated: ", 1.5);
  EXPECT_EQ(fixture.format_findings(add_outliers(reference, 10)), "");
  EXPECT_EQ(fixture.format_findings(add_colour_noise(reference, 1)), "");
  EXPECT_EQ(fixture.format_findings(keep_random(reference, 0.1)), "");
}

void expect_ordinary_damage_passes(const Cloud& reference) {
  const CheckerFixture fixture(reference);
  const float size = fixture.get_size();
  EXPECT_EQ(fixture.format_findings(reference), "");
  EXPECT_EQ(fixture.format_findings(keep_random(reference, 0.1)), "");
  EXPECT_EQ(fixture.format_findings(keep_random(reference, 0.02)), "");
  EXPECT_EQ(fixture.format_findings(add_colour_noise(reference, 50)), "");
  // The strongest noise in SJTU-PCQA is 1.2% of the bounding box.
  EXPECT_EQ(fixture.format_findings(add_geometry_noise(reference, 0.013F * size)), "");
  // The step of G-PCC's lowest rate on a 10-bit cloud, and four times that.
  EXPECT_EQ(fixture.format_findings(quantise_colour(quantise_geometry(reference, size / 115), 512)),
            "");
  EXPECT_EQ(fixture.format_findings(quantise_geometry(reference, size / 29)), "");
}

TEST(IntegrityChecker, CapsGrossFailuresOfSyntheticClouds) {
  expect_gross_failures_are_capped(get_dancer());
  expect_gross_failures_are_capped(
      generate_cloud({.points = 10'000, .variant = 1, .voxels = false}));
  expect_gross_failures_are_capped(generate_cloud({.points = 30'000, .variant = 2}));
}

TEST(IntegrityChecker, DetectsViolationsDespiteReferenceOutliers) {
  const Cloud outliers = transform(keep_random(get_dancer(), 0.005), 1e4, {1e7, 0, 0});
  const CheckerFixture fixture(concatenate_clouds(get_dancer(), outliers));
  fixture.expect_violation(concatenate_clouds(remove_top(get_dancer(), 0.1), outliers),
                           "missing_region: ", 3);
}

TEST(IntegrityChecker, FarOutliersOfTheReferenceMayBeDropped) {
  const Cloud cluster = transform(keep_random(get_dancer(), 0.01), 0.01, {1e5, 0, 0});
  const IntegrityReport report =
      CheckerFixture(concatenate_clouds(get_dancer(), cluster)).check_cloud(get_dancer());
  EXPECT_TRUE(report.violations.empty());
  EXPECT_EQ(report.visible_error, 0);
}

TEST(IntegrityChecker, IdentifiesEachChannelPermutationAfterCompression) {
  const CheckerFixture fixture(get_dancer());
  const Cloud decoded = compress(get_dancer(), 4);
  const auto check_permutation = [&](std::array<int, 3> order) {
    return fixture.format_findings(permute_channels(decoded, order));
  };
  EXPECT_THAT(check_permutation({2, 1, 0}), HasSubstr("red and blue"));
  EXPECT_THAT(check_permutation({1, 0, 2}), HasSubstr("red and green"));
  EXPECT_THAT(check_permutation({0, 2, 1}), HasSubstr("green and blue"));
  EXPECT_THAT(check_permutation({1, 2, 0}), HasSubstr("green, blue, red"));
  EXPECT_THAT(check_permutation({2, 0, 1}), HasSubstr("blue, red, green"));
}

TEST(IntegrityChecker, IdentifiesYcbcrInEitherChannelOrder) {
  for (const unsigned variant : {0, 48}) {
    const Cloud reference = generate_cloud({.points = 10'000, .variant = variant});
    const CheckerFixture fixture(reference);
    Cloud ycbcr = reference;
    for (Point& point : ycbcr.points) point.colour = to_ycbcr(point.colour);
    fixture.expect_violation(ycbcr, "wrong_colours: .*YCbCr, not RGB", 3);
    fixture.expect_violation(permute_channels(ycbcr, {2, 0, 1}), "wrong_colours: .*G-PCC's order",
                             3);
  }
}

TEST(IntegrityChecker, DoesNotCallRandomColoursOnlyGrey) {
  Cloud distorted = get_dancer();
  std::mt19937 random(1);
  const auto draw_level = [&] { return static_cast<std::uint8_t>(random()); };
  for (Point& point : distorted.points)
    point.colour = {draw_level(), draw_level(), draw_level(), 0};
  EXPECT_THAT(CheckerFixture(get_dancer()).format_findings(distorted),
              HasSubstr("flat grey, or noise"));
}

TEST(IntegrityChecker, FindsWrongColoursOnAPartOfTheSurface) {
  Cloud distorted = get_dancer();
  const float knee = 0.3F * get_longest_extent(distorted);
  for (Point& point : distorted.points) {
    if (point.y < knee) point.colour = {0, 255, 0, 0};
  }
  CheckerFixture(get_dancer())
      .expect_violation(distorted, "wrong_colours: .* [34][0-9]% of the surface", 3);
}

TEST(IntegrityChecker, IgnoresColourWhereOnlyGeometryIsCompared) {
  EXPECT_EQ(CheckerFixture(get_dancer())
                .format_findings(set_colour_black(get_dancer()), Channels::kGeometryOnly),
            "");
}

TEST(IntegrityChecker, PassesOrdinaryDamageToSyntheticClouds) {
  for (unsigned variant = 0; variant < 4; ++variant) {
    SCOPED_TRACE(variant);
    const Cloud reference =
        generate_cloud({.points = 40'000, .variant = variant, .voxels = variant < 2});
    expect_ordinary_damage_passes(reference);
    const CheckerFixture fixture(reference);
    for (unsigned level = 1; level <= kMaxDistortionLevel; ++level) {
      EXPECT_EQ(fixture.format_findings(compress(reference, level)), "") << level;
    }
  }
}

TEST(IntegrityChecker, PassesOrdinaryDamageToGreyAndPaleReferences) {
  expect_ordinary_damage_passes(convert_to_greyscale(get_dancer()));
  expect_ordinary_damage_passes(set_colour_black(get_dancer()));
  expect_ordinary_damage_passes(generate_cloud({.points = 20'000, .variant = 48}));
}

TEST(IntegrityChecker, PassesColoursOfTwoBitsAChannel) {
  Cloud distorted = get_dancer();
  const auto quantise_level = [](std::uint8_t level) { return std::uint8_t(level / 64 * 64 + 32); };
  for (Point& p : distorted.points)
    p.colour = {quantise_level(p.colour.r), quantise_level(p.colour.g), quantise_level(p.colour.b),
                0};
  EXPECT_EQ(CheckerFixture(get_dancer()).format_findings(distorted), "");
}

TEST(IntegrityChecker, PassesOrdinaryDamageToHardGeometry) {
  const std::map<std::string, Cloud> shapes{
      {"small", generate_cloud({.points = 500})},
      {"wall", make_wall()},
      {"line", make_cloud_from_function(
                   20'000, [](int i, auto&) { return std::array{float(i), 2.F * i, 0.F}; })},
      {"solid",
       make_cloud_from_function(
           80'000, [](int, auto& random) { return std::array{random(), random(), random()}; })},
      {"lidar", make_cloud_from_function(150'000,
                                         [](int, auto& random) {
                                           const float range = std::pow(100.F, random()),
                                                       angle = 6.283F * random();
                                           return std::array{range * std::cos(angle),
                                                             range * std::sin(angle), 0.F};
                                         })},
      {"dense cluster", make_cloud_from_function(
                            150'000,
                            [](int i, auto& random) {
                              const float side = i % 10 == 0 ? 1 : 0.01F;
                              return std::array{side * random(), side * random(), side * random()};
                            })},
      {"outliers",
       concatenate_clouds(get_dancer(), transform(keep_random(get_dancer(), 0.01), 300))},
      {"haze", add_outliers(generate_cloud({.points = 300'000}), 1000)}};
  for (const auto& [name, shape] : shapes) {
    SCOPED_TRACE(name);
    expect_ordinary_damage_passes(shape);
  }
}

TEST(IntegrityChecker, ACroppedWallIsMissingAPartAndIsNotScaled) {
  Cloud corner = make_wall();
  std::erase_if(corner.points, [](const Point& p) { return p.x >= 100 || p.y >= 100; });
  CheckerFixture(make_wall()).expect_violation(corner, "missing_region: about 7", 2);
}

TEST(IntegrityChecker, ARotatedCloudIsNotCalledShifted) {
  CheckerFixture(get_dancer())
      .expect_violation(rotate(get_dancer(), {1, 0, 0}, 90), "unrelated: .*rotated", 1.5);
}

TEST(IntegrityChecker, StatesTheScaleAndTheOffset) {
  const CheckerFixture fixture(get_dancer());
  const Cloud decoded = compress(get_dancer(), 4);
  fixture.expect_violation(transform(decoded, 0.5), "misaligned: .* multiplied by 2,", 1.5);
  fixture.expect_violation(transform(decoded, 1e-3), "misaligned: .* multiplied by 1000,", 1.5);
  fixture.expect_violation(transform(remove_top(decoded, 0.1), 4), "misaligned: .* by 0.25,", 1.5);
  fixture.expect_violation(transform(get_dancer(), 1, {40, 0, -7}),
                           "misaligned: .* are moved by \\(-40, 0, 7\\)", 1.5);
}

TEST(IntegrityChecker, ScoreIsContinuousInTheMissingFraction) {
  const CheckerFixture fixture(get_dancer());
  // Smaller fractions are local damage, which has its own test.
  double before = fixture.compute_max_score(remove_top(get_dancer(), 0.005));
  for (double fraction = 0.01; fraction < 0.15; fraction += 0.005) {
    const double after = fixture.compute_max_score(remove_top(get_dancer(), fraction));
    EXPECT_LE(after, before + 0.01) << fraction;
    EXPECT_GE(after, before - 0.4) << fraction;
    before = after;
  }
}

TEST(IntegrityChecker, IsInvariantToScaleRotationAndThreadCount) {
  const Cloud broken = add_outliers(remove_top(get_dancer(), 0.05), 3000);
  const double max_score = CheckerFixture(get_dancer()).compute_max_score(broken);
  ASSERT_THAT(max_score, testing::AllOf(testing::Gt(2), testing::Lt(4)));
  EXPECT_NEAR(
      CheckerFixture(transform(get_dancer(), 0.0018)).compute_max_score(transform(broken, 0.0018)),
      max_score, 0.01);
  EXPECT_NEAR(CheckerFixture(rotate(get_dancer(), {1, 2, 3}, 50))
                  .compute_max_score(rotate(broken, {1, 2, 3}, 50)),
              max_score, 0.1);
  WorkerPool pool(1);
  const Workers single_thread(pool);
  EXPECT_EQ(CheckerFixture(get_dancer(), single_thread).compute_max_score(broken), max_score);
}

// Random points, some of them at the ends of the range of floats.
Cloud generate_extreme_cloud() {
  const float scale = *rc::gen::element(1e-42F, 1e-20F, 1.F, 1e20F, FLT_MAX / 4);
  const auto coordinate = rc::gen::weightedOneOf<float>(
      {{30, rc::gen::map(rc::gen::inRange(-4, 4), [=](int i) { return float(i) * scale; })},
       {1, rc::gen::element(-FLT_MAX, FLT_MAX)}});
  return make_cloud_from_function(*rc::gen::inRange(1, 400), [&](int, auto&) {
    return std::array{*coordinate, *coordinate, *coordinate};
  });
}

RC_GTEST_PROP(IntegrityChecker, AnyPairKeepsTheScoreInRangeAndAlignsToFinitePoints, ()) {
  const Cloud reference = generate_extreme_cloud();
  MergedCloud distorted = merge_duplicates(generate_extreme_cloud(), get_workers());
  const CheckerFixture fixture(reference);
  const double score = fixture.check_cloud(distorted).apply_rules(3);
  RC_ASSERT(score >= 1 && score <= 5);
  RC_ASSERT(fixture.check_cloud(reference).violations.empty());
  PreparedCloud prepared(merge_duplicates(reference, get_workers()), SearchBackend::kSimd);
  IntegrityChecker(prepared, get_workers()).align(distorted, get_workers());
  for (const Point& p : distorted.points) RC_ASSERT(std::isfinite(double{p.x} + p.y + p.z));
}

RC_GTEST_PROP(LowDiscrepancyPermutation, VisitsEachIndexOnce, ()) {
  std::vector<int> visits(*rc::gen::inRange(1, 3000));
  LowDiscrepancyPermutation order(visits.size());
  for (std::size_t i = 0; i < visits.size(); ++i) ++visits.at(order.next());
  RC_ASSERT(visits == std::vector<int>(visits.size(), 1));
}

TEST(IntegrityChecker, CapsGrossFailuresOfLongdress) {
  const auto path = test::find_real_data("clouds/longdress.ply");
  if (!path) GTEST_SKIP() << "no real clouds";
  expect_gross_failures_are_capped(load_cloud(*path));
}

TEST(IntegrityChecker, PassesEveryRealPair) {
  const auto directory = test::find_real_data("clouds");
  if (!directory) GTEST_SKIP() << "no real clouds";
  for (const std::string name : {"longdress", "guanyin", "office", "lion"}) {
    const Cloud reference = load_cloud(*directory / (name + ".ply"));
    const CheckerFixture fixture(reference);
    EXPECT_EQ(fixture.format_findings(keep_random(reference, 0.1)), "") << name;
    for (const auto& file : std::filesystem::directory_iterator(*directory)) {
      if (!file.path().filename().string().starts_with(name + "_")) continue;
      EXPECT_EQ(fixture.format_findings(load_cloud(file)), "") << file;
    }
  }
}

}  // namespace
}  // namespace pcqa
