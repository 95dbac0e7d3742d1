#include <gmock/gmock.h>

#include "core/engine/scorer.h"
#include "core/integrity/integrity_report.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/data.h"

namespace pcqa {
namespace {

using namespace synthetic;
using test::get_workers;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

const Cloud& get_small_dancer() {
  static const Cloud cloud = generate_cloud({.points = 15'000});
  return cloud;
}

MetricResult score_pair(Cloud distorted, const ScoreOptions& options = {},
                        Cloud reference = get_small_dancer()) {
  static const ModelStore models;
  Scorer scorer(options, models);
  scorer.set_reference(std::move(reference), get_workers());
  return scorer.score(std::move(distorted), get_workers()).results.at(0);
}

ScoreOptions make_align_options() {
  ScoreOptions options;
  options.align = true;
  return options;
}

std::vector<std::string> get_finding_kinds(const MetricResult& result) {
  std::vector<std::string> all;
  for (const Finding& finding : result.findings) all.push_back(finding.kind);
  return all;
}

TEST(ScoredViolations, EachHasAnAdjustmentAndContributionsSumToTheScore) {
  const MetricResult result =
      score_pair(convert_to_greyscale(add_outliers(remove_top(get_small_dancer(), 0.05), 500)));
  std::vector<std::string> names;
  double sum = 5;
  for (const PredictorResult& predictor : result.predictors) sum += predictor.contribution;
  for (const Adjustment& adjustment : result.adjustments) {
    EXPECT_LT(adjustment.contribution, 0);
    names.push_back(adjustment.name);
    sum += adjustment.contribution;
  }
  EXPECT_THAT(names, ElementsAre("missing_region", "stray_points", "wrong_colours"));
  EXPECT_THAT(get_finding_kinds(result), testing::IsSupersetOf(names));
  EXPECT_NEAR(sum, result.score.value(), 1e-9);
  EXPECT_LT(*result.score, 2);
  EXPECT_FALSE(result.interval);
  EXPECT_FALSE(result.resolvable_difference);
  EXPECT_EQ(result.rules_version, kRulesVersion);
}

TEST(ScoredViolations, AreFoundWithoutAScoreToo) {
  ScoreOptions options;
  options.parameters = {{"k", "20"}};
  const MetricResult result = score_pair(remove_top(get_small_dancer(), 0.2), options);
  EXPECT_FALSE(result.score);
  EXPECT_THAT(result.adjustments, IsEmpty());
  EXPECT_THAT(get_finding_kinds(result), ElementsAre("missing_region"));
}

TEST(ScoredViolations, TenStraysOrOneLevelOfNoiseCostLittle) {
  EXPECT_GT(score_pair(add_outliers(get_small_dancer(), 10)).score, 4.5);
  EXPECT_GT(score_pair(add_colour_noise(get_small_dancer(), 1)).score, 4.5);
}

TEST(Uncertainty, GrowsAsTheSampleShrinks) {
  const Cloud decoded = compress(get_small_dancer(), 2);
  const MetricResult exact = score_pair(decoded);
  ScoreOptions options;
  options.parameters = {{"sample", "64"}};
  const MetricResult sampled = score_pair(decoded, options);
  const auto get_width = [](const MetricResult& result) {
    return result.interval.value().high - result.interval.value().low;
  };
  EXPECT_GT(get_width(sampled), get_width(exact) + 0.2);
  EXPECT_GT(sampled.resolvable_difference.value(), exact.resolvable_difference.value() + 0.2);
}

TEST(Uncertainty, APerfectCopyHasAnIntervalOfNoWidthWithoutColour) {
  ScoreOptions options;
  options.channels = Channels::kGeometryOnly;
  EXPECT_EQ(score_pair(get_small_dancer(), options).interval.value().low, 5);
}

TEST(ViewingResolution, ErrorsFinerThanItCostLittleAndPsnrIgnoresIt) {
  const Cloud master = generate_cloud({.points = 120'000});
  const Cloud decoded = quantise_geometry(master, 1.7F);
  ScoreOptions options;
  options.viewing_resolution = static_cast<std::uint32_t>(get_longest_extent(master) / 4);
  const MetricResult viewed = score_pair(decoded, options, master);
  EXPECT_GT(viewed.score.value(), score_pair(decoded, {}, master).score.value() + 0.5);
  EXPECT_LT(score_pair(quantise_geometry(master, 16), options, master).score.value(), 3);
  EXPECT_EQ(score_pair(master, options, master).score, 5);

  options.metrics = {"psnr"};
  const double viewed_psnr = score_pair(decoded, options, master).predictors.at(0).value;
  options.viewing_resolution = 0;
  EXPECT_EQ(viewed_psnr, score_pair(decoded, options, master).predictors.at(0).value);
}

TEST(TinyReference, ScoresOnlyANearCopy) {
  for (const std::size_t point_count : {81, 300}) {
    const Cloud reference = generate_cloud({.points = point_count, .voxels = false});
    Cloud random = add_outliers(reference, point_count);
    random.points.erase(random.points.begin(),
                        random.points.begin() + std::ssize(reference.points));
    const MetricResult result = score_pair(random, {}, reference);
    EXPECT_FALSE(result.score);
    EXPECT_THAT(result.no_score_reason, HasSubstr("a score needs 400"));
    EXPECT_EQ(result.predictors.size(), 40);
    EXPECT_EQ(score_pair(reference, {}, reference).score, 5);
  }
}

TEST(TinyReference, DenseRandomPointsAreNotANearCopy) {
  // A tilted square, so that its bounding box is a thin slab.
  Cloud reference;
  for (int x = 0; x < 15; ++x) {
    for (int y = 0; y < 15; ++y) reference.points.push_back({float(x), float(y), 0.02F * x, {}});
  }
  Cloud random = add_outliers(reference, 20'000);
  random.points.erase(random.points.begin(), random.points.begin() + std::ssize(reference.points));
  const MetricResult result = score_pair(random, {}, reference);
  EXPECT_FALSE(result.score);
  EXPECT_THAT(result.no_score_reason, HasSubstr("a score needs 400"));
}

TEST(Align, RestoresACopyExactly) {
  for (const Cloud& moved : {transform(get_small_dancer(), 0.001813, {-0.3, 0.1, 0.2}),
                             transform(get_small_dancer(), 1, {1, 0, -2})}) {
    const MetricResult result = score_pair(moved, make_align_options());
    EXPECT_EQ(result.score, 5);
    EXPECT_THAT(get_finding_kinds(result), ElementsAre("aligned"));
  }
}

TEST(Align, RestoresTheScoreOfADecodedCloud) {
  for (const unsigned level : {1, 4}) {
    const Cloud decoded = compress(get_small_dancer(), level);
    const double expected = score_pair(decoded).score.value();
    EXPECT_NEAR(*score_pair(transform(decoded, 0.5), make_align_options()).score, expected, 1e-3);
    EXPECT_NEAR(*score_pair(transform(decoded, 0.001813, {5, 0, 1}), make_align_options()).score,
                expected, 0.15);
  }
}

TEST(Align, KeepsTheFileOrderAndDuplicatesThatPcqmReads) {
  Cloud decoded = add_colour_noise(get_small_dancer(), 10);
  decoded.points.append_range(add_colour_noise(keep_random(decoded, 0.2), 30, 2).points);
  ScoreOptions options = make_align_options();
  options.metrics = {"pcqm"};
  const MetricResult aligned = score_pair(transform(decoded, 0.5), options);
  options.align = false;
  EXPECT_EQ(aligned.predictors.at(0).value, score_pair(decoded, options).predictors.at(0).value);
}

TEST(Align, DoesNotModifyAnAlignedCloud) {
  const Cloud& cloud = get_small_dancer();
  for (const Cloud& distorted :
       {cloud, compress(cloud, 2), compress(cloud, 4), add_geometry_noise(cloud, 1),
        remove_top(cloud, 0.3), generate_cloud({.points = 10'000, .variant = 2})}) {
    const MetricResult result = score_pair(distorted, make_align_options());
    EXPECT_THAT(get_finding_kinds(result), Not(Contains("aligned")));
    EXPECT_EQ(result.score, score_pair(distorted).score);
  }
}

TEST(Align, StatesAndUndoesOffsetsInTheFilesCoordinates) {
  Cloud surveyed = get_small_dancer();
  surveyed.origin = {500'000, 4'000'000, 0};
  const MetricResult result = score_pair(get_small_dancer(), make_align_options(), surveyed);
  EXPECT_EQ(result.score, 5);
  EXPECT_THAT(result.findings.at(0).message, HasSubstr("were moved by (500000, 4000000, 0)"));

  Cloud halved = transform(get_small_dancer(), 0.5);
  halved.origin = {250'000, 2'000'000, 0};
  EXPECT_THAT(score_pair(halved, make_align_options(), surveyed).findings.at(0).message,
              testing::EndsWith("multiplied by 2"));

  Cloud rebased = transform(get_small_dancer(), 1, {-64, 0, 0});
  rebased.origin = {500'064, 4'000'000, 0};
  const MetricResult untouched = score_pair(rebased, make_align_options(), surveyed);
  EXPECT_EQ(untouched.score, 5);
  EXPECT_THAT(untouched.findings, IsEmpty());
}

}  // namespace
}  // namespace pcqa
