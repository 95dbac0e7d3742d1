#include <gmock/gmock.h>

#include "client/analysis/flicker.h"
#include "client/analysis/results_schema.h"
#include "client/analysis/temporal_pooling.h"
#include "client/batch/frame_matching.h"
#include "client/batch/model_pins.h"
#include "client/library/errors.h"

namespace pcqa::batch {
namespace {

using testing::ElementsAre;

TEST(FrameMatching, ReadsRanges) {
  for (const char* text : {"8:12", "0008-0012", "8..12", "8 – 12"}) {
    EXPECT_EQ(parse_frame_range(text).first, 8) << text;
    EXPECT_EQ(parse_frame_range(text).last, 12) << text;
  }
  for (const char* text :
       {"", "300", "12:8", "-1:3", "1:30:00", "1:x", "0:1000000", "1:99999999999999999999"}) {
    EXPECT_THROW(parse_frame_range(text), client::InputError) << text;
  }
}

TEST(FrameMatching, FillsInOnlyPlaceholders) {
  EXPECT_EQ(format_frame_name("%d/a_%04d.ply", 12), "12/a_0012.ply");
  EXPECT_EQ(format_frame_name("%02d", 1234), "1234");
  EXPECT_EQ(format_frame_name("50%_%s%n%20dress_%0999999d_%d%", 7),
            "50%_%s%n%20dress_%0999999d_7%");
  EXPECT_FALSE(is_pattern("long%20dress%0"));
}

TEST(Pooling, LeavesLosslessFramesOutOfTheMean) {
  const analysis::FrameStatistics pooled = analysis::pool_frames({INFINITY, 40, 20});
  EXPECT_EQ(pooled.mean, 30);
  EXPECT_EQ(pooled.lossless_count, 1);
  EXPECT_EQ(analysis::pool_frames({INFINITY, INFINITY}).mean, INFINITY);
  EXPECT_DOUBLE_EQ(pooled.harmonic_mean, 40);
  EXPECT_DOUBLE_EQ(pooled.percentile_5, 22);
  EXPECT_EQ(pooled.minimum, 20);
  EXPECT_EQ(pooled.worst_index, 2);
  EXPECT_EQ(analysis::pool_frames({INFINITY, INFINITY}).percentile_5, INFINITY);
}

TEST(Pooling, TakesTheMaximumAsWorstIfLowerIsBetter) {
  const auto pooled = analysis::pool_frames({1, 3, 2}, Direction::kLowerIsBetter);
  EXPECT_EQ(pooled.worst_index, 1);
  EXPECT_EQ(pooled.maximum, 3);
  EXPECT_DOUBLE_EQ(pooled.percentile_95, 2.9);
}

std::optional<std::string> detect_flicker(analysis::FrameBrightness first,
                                          analysis::FrameBrightness second) {
  analysis::FlickerDetector detector;
  EXPECT_FALSE(detector.add_frame(first));
  return detector.add_frame(second);
}

TEST(Flicker, NeedsAJumpBetweenSimilarReferences) {
  EXPECT_THAT(detect_flicker({12, 1000}, {-12, 1100}),
              testing::Optional(testing::HasSubstr("-24 levels")));
  EXPECT_FALSE(detect_flicker({24, 1000}, {26, 1000}));
  EXPECT_FALSE(detect_flicker({0, 1000}, {24, 2000}));
}

TEST(ResultsSchema, ReadsBackTheMeasuresThatItWrote) {
  const std::vector<analysis::Measure> written = {
      {.name = "metric", .label = "Metric", .perfect_value = 5, .is_score = true},
      {"error", "Error, mean", "", Direction::kLowerIsBetter, Attribute::kReflectance}};
  const auto parsed = analysis::parse_measures(analysis::format_measures(written), "metric");
  const auto to_tuple = [](const analysis::Measure& m) {
    return std::tuple(m.name, m.label, m.unit, m.direction, m.attribute, m.perfect_value,
                      m.is_score);
  };
  ASSERT_EQ(parsed.size(), 2);
  EXPECT_EQ(to_tuple(parsed[0]), to_tuple(written[0]));
  EXPECT_EQ(to_tuple(parsed[1]), to_tuple(written[1]));
  EXPECT_THROW(analysis::parse_measures("error: sideways, colour, 0, , E", "metric"),
               std::invalid_argument);
}

// A server whose default for coloured clouds has moved on from "old" to "new".
class UpgradedServer : public testing::Test {
 protected:
  UpgradedServer() {
    add_model("old", v1::CHANNELS_ALL, false);
    add_model("new", v1::CHANNELS_ALL, true);
    add_model("shape", v1::CHANNELS_GEOMETRY_ONLY, true);
    add_model("colour", v1::CHANNELS_COLOUR_ONLY, true);
    options_.add_metrics("metric");
  }

  void add_model(const std::string& name, v1::Channels channels, bool is_default) {
    v1::ModelDescription& model = *server_.add_models();
    model.set_name(name);
    model.set_digest(name + " digest");
    model.set_metric("metric");
    model.set_channels(channels);
    model.set_is_default(is_default);
  }

  std::vector<std::string> list_requested_models(const ModelPins& pins) const {
    v1::ScoreOptions options = options_;
    pins.add_to_options(options);
    return {options.models().begin(), options.models().end()};
  }

  v1::DescribeResponse server_;
  v1::ScoreOptions options_;
};

TEST_F(UpgradedServer, NewBatchNamesTheDefaultsThatMayApply) {
  EXPECT_THAT(list_requested_models(ModelPins(server_, options_)), ElementsAre("new", "shape"));
  options_.set_channels(v1::CHANNELS_COLOUR_ONLY);
  EXPECT_THAT(list_requested_models(ModelPins(server_, options_)), ElementsAre("colour"));
}

TEST_F(UpgradedServer, RefusesAScoreFromOtherRules) {
  server_.set_rules_version(2);
  v1::Answer answer;
  v1::MetricResult& result = *answer.add_results();
  result.set_score(4);
  result.set_model("new");
  result.set_model_digest("new digest");
  result.set_rules_version(2);
  EXPECT_NO_THROW(ModelPins(server_, options_).check_answer(answer));
  result.set_rules_version(3);
  EXPECT_THROW(ModelPins(server_, options_).check_answer(answer), client::ServerError);
}

TEST_F(UpgradedServer, NamedModelStandsAlone) {
  options_.add_models("old");
  EXPECT_THAT(list_requested_models(ModelPins(server_, options_)), ElementsAre("old"));
}

TEST_F(UpgradedServer, ResumedBatchStaysWithItsModel) {
  ModelPins pins(server_, options_);
  EXPECT_FALSE(pins.keep_model("old", "retrained digest"));
  EXPECT_TRUE(pins.keep_model("old", "old digest"));
  EXPECT_FALSE(pins.keep_model("new", "new digest"));
  EXPECT_THAT(list_requested_models(pins), ElementsAre("old", "shape"));
}

}  // namespace
}  // namespace pcqa::batch
