#include <gmock/gmock.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <random>

#include "core/base/error.h"
#include "core/metrics/metric.h"
#include "core/metrics/metric_registry.h"
#include "core/search/cloud_index.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/metrics/helpers.h"
#include "tests/unit/support/golden.h"

namespace pcqa::test {
namespace {

class MetricProperties : public testing::TestWithParam<std::string> {
 protected:
  static Parameters get_golden_parameters() {
    return GetParam() == "psnr" ? Parameters{{"peak", "1023"}} : Parameters{};
  }
};

INSTANTIATE_TEST_SUITE_P(, MetricProperties,
                         testing::Values("pointpca", "psnr", "pcqm", "pointssim", "angular",
                                         "point-to-distribution"),
                         [](const auto& each) {
                           std::string name = each.param;
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(MetricProperties, MatchesTheAuthorsProgramOnEachInstructionSetAndSearch) {
  for (const auto& pair : load_synthetic_golden(GetParam())) {
    for_each_instruction_set(
        [&] { expect_golden(pair, make_options(GetParam(), get_golden_parameters())); });
    expect_golden(pair, make_options(GetParam(), get_golden_parameters(), SearchBackend::kPcl));
  }
}

TEST_P(MetricProperties, MatchesRealPairsOnEachInstructionSetAndSearch) {
  const auto pairs = load_real_golden(GetParam());
  if (pairs.empty()) GTEST_SKIP() << "PCQA_TEST_DATA has no real clouds";
  // Emulated vectors and PCL's search would take minutes for them all.
  const auto smallest = std::ranges::min(pairs, {}, [](const GoldenPair& pair) {
    return file_size(pair.reference) + file_size(pair.distorted);
  });
  for_each_instruction_set([&] {
    for (const auto& pair : get_instruction_set() == "EMU128" ? std::vector{smallest} : pairs) {
      expect_golden(pair, make_options(GetParam(), get_golden_parameters()));
    }
  });
  expect_golden(smallest, make_options(GetParam(), get_golden_parameters(), SearchBackend::kPcl));
}

TEST_P(MetricProperties, IsIdenticalForAnyThreadsAndPointOrder) {
  Cloud a = synthetic::generate_cloud({.points = 20'000, .voxels = false});
  Cloud b = synthetic::compress(a, 3);
  b.points.insert(b.points.end(), a.points.begin(), a.points.begin() + 999);
  const auto expected = get_predictor_values(score_pair(a, b, make_options(GetParam())));
  std::mt19937 random(1);
  for (const int threads : {1, 3, 8}) {
    for (Cloud* cloud : {&a, &b}) {
      // PCQM's definition depends on the order in the file.
      if (GetParam() != "pcqm") std::shuffle(cloud->points.begin(), cloud->points.end(), random);
    }
    WorkerPool pool(threads);
    EXPECT_EQ(get_predictor_values(score_pair(a, b, make_options(GetParam()), Workers(pool))),
              expected);
  }
}

TEST_P(MetricProperties, InstructionSetsAgreeOnDegenerateShapes) {
  for (const char* shape : kDegenerateShapes) {
    if (shape == std::string_view("overflowing")) continue;  // Its variances do not fit in float.
    if (GetParam() == "pcqm" && shape == std::string_view("underflowing")) continue;
    const Cloud reference = make_shape(shape, 900, 1);
    Cloud distorted = make_shape(shape, 700, 2);
    // Out of the reference's plane, or D2 would be rounding noise.
    if (GetParam() == "psnr") distorted = synthetic::transform(distorted, 1, {1, 0, 2});
    const auto expected =
        get_predictor_values(score_pair(reference, distorted, make_options(GetParam())));
    for_each_instruction_set([&] {
      for (const auto& [name, value] :
           get_predictor_values(score_pair(reference, distorted, make_options(GetParam())))) {
        if (value == expected.at(name)) continue;  // Perhaps infinite.
        EXPECT_NEAR(value, expected.at(name), 1e-5 * std::max(1.0, std::abs(value)))
            << name << ", " << shape;
      }
    });
  }
}

TEST_P(MetricProperties, OneKindOfChannelHasTheSameValuesAsInAFullRun) {
  const Cloud reference = make_shape("voxel shell", 900, 1);
  const Cloud distorted = make_shape("scaled voxels", 900, 2);
  ScoreOptions options = make_options(GetParam());
  const auto all = get_predictor_values(score_pair(reference, distorted, options));
  options.channels = Channels::kGeometryOnly;
  auto parts = get_predictor_values(score_pair(reference, distorted, options));
  if (GetParam() == "angular") {
    EXPECT_EQ(parts, all);
    return;
  }
  options.channels = Channels::kColourOnly;
  auto colour = get_predictor_values(score_pair(reference, distorted, options));
  EXPECT_FALSE(colour.empty());
  parts.merge(colour);
  EXPECT_TRUE(colour.empty()) << "a predictor is in both parts";
  for (const PredictorInfo& predictor : get_metric(GetParam()).predictors) {
    const std::string name(predictor.name);
    if (predictor.attribute != Attribute::kGeometryAndColour) continue;
    EXPECT_TRUE(parts.emplace(name, all.at(name)).second);
  }
  EXPECT_EQ(parts, all);
}

TEST_P(MetricProperties, EveryPairOfDegenerateShapesGivesFiniteNumbers) {
  for (const std::string_view from : kDegenerateShapes) {
    // PCQM rejects radii whose squares do not fit in float.
    if (GetParam() == "pcqm" && from.ends_with("flowing")) continue;
    for (const char* to : kDegenerateShapes) {
      const auto values = get_predictor_values(
          score_pair(make_shape(from, 400, 1), make_shape(to, 400, 2), make_options(GetParam())));
      for (const auto& [name, value] : values) {
        // Points in one plane have no point-to-plane error.
        const bool perfect = name.starts_with("d2") && values.at("d2_mse") == 0;
        EXPECT_TRUE(std::isfinite(value) || (perfect && value > 0))
            << name << ", " << from << " to " << to;
      }
    }
  }
}

TEST_P(MetricProperties, IsUnchangedByCancellationAtAnyPoll) {
  const auto prepare = [](Cloud cloud) {
    return PreparedCloud(merge_duplicates(std::move(cloud), get_workers(), FileOrder::kKeep),
                         SearchBackend::kSimd);
  };
  PreparedCloud reference = prepare(make_shape("voxel shell", 6000, 1));
  PreparedCloud distorted = prepare(make_shape("scaled voxels", 5000, 2));
  const MetricInfo& info = get_metric(GetParam());
  Parameters defaults;
  for (const ParameterInfo& p : info.parameters) defaults.emplace(p.name, p.default_value);
  const auto measure = [&](Metric& metric, const Workers& workers) {
    auto values = metric.measure({reference, distorted, Channels::kAll, {}}, workers).values;
    std::erase_if(values, [](double value) { return std::isnan(value); });
    return values;
  };
  const auto expected = measure(*info.create(defaults), get_workers());

  WorkerPool pool(1);
  int allowed = 0;
  for (bool finished = false; !finished; allowed += 1 + allowed / 2) {
    const auto metric = info.create(defaults);
    std::atomic<int> polls = 0;
    try {
      measure(*metric, Workers(pool, [&] { return ++polls > allowed; }));
      finished = true;
    } catch (const Cancelled&) {
      EXPECT_GT(polls, allowed);
    }
    EXPECT_EQ(measure(*metric, get_workers()), expected) << allowed;
  }
  EXPECT_GT(allowed, 3);
}

TEST_P(MetricProperties, AFarOutlierInTheReferenceDoesNotChangeTheParameters) {
  Cloud reference = synthetic::generate_cloud({.points = 5000});
  const Cloud distorted = synthetic::compress(reference, 4);
  const MetricResult expected = score_pair(reference, distorted, make_options(GetParam()));
  reference.points.push_back({1e6, 0.5, 0, {}});
  const MetricResult result = score_pair(reference, distorted, make_options(GetParam()));
  EXPECT_EQ(result.parameters, expected.parameters);
  EXPECT_NEAR(result.score.value_or(0), expected.score.value_or(0), 0.02);
  const auto has_finding = testing::Contains(testing::Field(&Finding::kind, "far_outliers"));
  EXPECT_THAT(result.findings, has_finding);
  EXPECT_THAT(expected.findings, testing::Not(has_finding));
}

TEST_P(MetricProperties, SharedGeometryAndEarlierCloudsDoNotChangeTheValues) {
  const Cloud reference = synthetic::generate_cloud({.points = 5000});
  const Cloud recoloured = synthetic::add_colour_noise(reference, 9);
  const MetricInfo& info = get_metric(GetParam());
  Parameters defaults;
  for (const ParameterInfo& p : info.parameters) defaults.emplace(p.name, p.default_value);
  const auto merge = [](const Cloud& cloud) {
    return merge_duplicates(cloud, get_workers(), FileOrder::kKeep);
  };
  PreparedCloud prepared(merge(reference), SearchBackend::kSimd);
  const auto measure = [&](Metric& metric, PreparedCloud distorted) {
    return metric.measure({prepared, distorted, Channels::kAll, {}}, get_workers()).values;
  };
  const auto expected = measure(*info.create(defaults), {merge(recoloured), SearchBackend::kSimd});

  const auto metric = info.create(defaults);
  const auto is_expected = testing::Pointwise(testing::NanSensitiveDoubleNear(1e-12), expected);
  EXPECT_TRUE(PreparedCloud(merge(recoloured), prepared, get_workers()).shares_geometry());
  EXPECT_THAT(measure(*metric, {merge(recoloured), prepared, get_workers()}), is_expected);
  measure(*metric, {merge(synthetic::compress(reference, 4)), prepared, get_workers()});
  EXPECT_THAT(measure(*metric, {merge(recoloured), prepared, get_workers()}), is_expected);
}

TEST(PointPcaAndPsnr, BadRequestsNameTheirCause) {
  const Cloud cloud = make_shape("float volume", 8, 1);
  const auto expect_input_error = [&](const ScoreOptions& options, const std::string& cause) {
    EXPECT_THAT([&] { score_pair(cloud, cloud, options); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(cause)));
  };
  expect_input_error(make_options("pointpca"), "has 8, and pointpca needs 9");
  expect_input_error(make_options("pointpca", {{"k", "2"}}), "from 3 to 256");
  expect_input_error(make_options("pointpca", {{"radius_ratio", "0"}}),
                     "radius_ratio must be a number");
  expect_input_error(make_options("pointpca", {{"colour_space", "hsv"}}),
                     "rgb, ycbcr, cielab, gaussian");
  expect_input_error(make_options("psnr", {{"duplicates", "2"}}), "one of average, first, keep");
  for (const char* peak : {"0", "-1", "nan", "inf", "1,5"}) {
    expect_input_error(make_options("psnr", {{"peak", peak}}), "peak must be a number");
  }
}

}  // namespace
}  // namespace pcqa::test
