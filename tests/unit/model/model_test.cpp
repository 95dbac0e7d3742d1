#include "core/model/model.h"

#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <cmath>
#include <fstream>
#include <future>
#include <numeric>
#include <random>

#include "core/base/error.h"
#include "core/model/builtin_models.h"
#include "core/model/evaluation.h"
#include "core/model/model_file.h"
#include "core/model/model_store.h"
#include "core/model/shapley.h"
#include "core/model/vector_tanh.h"
#include "pcqa/v1/model.pb.h"
#include "tests/unit/support/data.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

using testing::AllOf;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Le;
using testing::ThrowsMessage;
using DoubleVector = std::vector<double>;

// Reads a and b, which are 0 for a perfect copy.
constexpr const char* kBaseFields = R"(
  format_version: 1 name: "tiny-v1" metric: "pointpca2" regressor: "test"
  predictors { name: "a" perfect_value: 0 } predictors { name: "b" perfect_value: 0 }
  inputs { name: "a" numerator { predictors: 0 weights: 1 } low: -9 high: 9 trained_high: 1 }
  inputs { name: "b" numerator { predictors: 1 weights: 1 } low: -9 high: 9 trained_high: 1 }
  fade { inputs { name: "sum" numerator { predictors: [0, 1] weights: [1, 1] } high: 9 }
         start: 0.01 end: 0.11 })";
constexpr const char* kLinear = R"(
  intercept: 5 components { weight: 1 network { layers { weights: [-1, -2] biases: 0 } } })";
constexpr const char* kStump = R"(
  components { weight: 1 forest { trees {
    right_offsets: [2, 0, 0] inputs: [1, 0, 0] values: [0.5, 4, 2] } } })";

std::string serialise_model(const std::string& fields) {
  v1::ModelFile file;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(kBaseFields, &file));
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(fields, &file));
  return append_checksum(file.SerializeAsString());
}

Model make_tiny_model(const std::string& fields) { return Model::parse(serialise_model(fields)); }

auto throws_input_error(const std::string& message) {
  return ThrowsMessage<InputError>(HasSubstr(message));
}

double sum_contributions(const Explanation& explanation) {
  return std::accumulate(explanation.contributions.begin(), explanation.contributions.end(), 5.0);
}

TEST(Components, LinearContributionsAreTheTermsOfTheSum) {
  const Explanation explanation = make_tiny_model(kLinear).explain(DoubleVector{0.5, 0.75});
  EXPECT_DOUBLE_EQ(explanation.score, 3);
  EXPECT_THAT(explanation.contributions, ElementsAre(-0.5, -1.5));
}

TEST(Components, NoContributionIsPositive) {
  const Model model = make_tiny_model(
      "intercept: 5 components { weight: 1 network { layers { weights: [1, -2] biases: 0 } } }");
  EXPECT_THAT(model.explain(DoubleVector{0.5, 1}).contributions, ElementsAre(0, -1.5));
}

TEST(Components, NetworksApplyTheirActivations) {
  const Model model = make_tiny_model(R"(components { weight: 2 network {
      layers { weights: [1, 2, -1, 0] biases: [0, 0] activation: ACTIVATION_RELU }
      layers { weights: [1, 5] biases: -0.5 activation: ACTIVATION_TANH } } })");
  EXPECT_NEAR(model.score(DoubleVector{1, 0.25}), 2 * std::tanh(1.0), 1e-14);
}

TEST(Components, TreesGoLeftAtTheThresholdAsAFloat) {
  const Model model = make_tiny_model(kStump);
  EXPECT_EQ(model.score(DoubleVector{1, 0.5 + 1e-12}), 4);
  EXPECT_EQ(model.score(DoubleVector{1, 0.5001}), 2);
}

TEST(Components, NeighbourTiesSelectTheLowerIndex) {
  const Model model = make_tiny_model(R"(components { weight: 1 neighbours {
      points: [1, 0, 1, 1, 1, 2, 9, 9] values: [2, 3, 5, 1] k: 2 } })");
  EXPECT_EQ(model.score(DoubleVector{1, 1}), 2.5);
}

TEST(Components, RadialBasisFallsWithDistance) {
  const Model model = make_tiny_model(R"(intercept: 1 components { weight: 1 radial_basis {
      points: [1, 1] weights: 3 gamma: 0.5 } })");
  EXPECT_NEAR(model.score(DoubleVector{1, 2}), 1 + 3 * std::exp(-0.5), 1e-14);
}

TEST(Evaluate, RatiosHandleAZeroDenominator) {
  v1::ModelInput input;
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFromString(
      "numerator { predictors: 0 weights: 1 } denominator { predictors: 1 weights: 2 } "
      "log_offset: 1 high: 7",
      &input));
  EXPECT_DOUBLE_EQ(evaluate_input(input, DoubleVector{6, 1}), std::log(4.0));
  EXPECT_EQ(evaluate_input(input, DoubleVector{0, 0}), 0);
  EXPECT_EQ(evaluate_input(input, DoubleVector{1, 0}), 7);
}

TEST(Evaluate, TheScoreFadesToFiveWithTheDamage) {
  const Model model = make_tiny_model(kStump);
  EXPECT_EQ(model.score(DoubleVector{0.01, 0}), 5);
  EXPECT_DOUBLE_EQ(model.score(DoubleVector{0.06, 0}), 4.5);
  EXPECT_DOUBLE_EQ(model.score(DoubleVector{0.11, 0}), 4);
}

TEST(Evaluate, TheStretchComesBeforeTheInterval) {
  const Model model = make_tiny_model(std::string(kLinear) + R"(stretch { x: [2, 4] y: [1, 3] }
      interval { low { x: [1, 5] y: [0, 4] } high { x: [1, 5] y: [1.5, 5.5] } })");
  const Explanation explanation = model.explain(DoubleVector{0, 0.75});
  EXPECT_DOUBLE_EQ(explanation.score, 2.5);
  EXPECT_DOUBLE_EQ(explanation.interval->low, 1.5);
  EXPECT_DOUBLE_EQ(explanation.interval->high, 3);
  EXPECT_EQ(model.explain(DoubleVector{1, 1}).interval->low, 1);
  EXPECT_EQ(model.explain(DoubleVector{0, 0}).interval->low, model.score(DoubleVector{0, 0}));
  EXPECT_FALSE(model.explain(DoubleVector{9, 9}).interval);
}

TEST(Evaluate, AnInputOutsideTrainingIsNamed) {
  EXPECT_THAT(make_tiny_model(kLinear).explain(DoubleVector{1, 1}).findings, IsEmpty());
  const auto findings = make_tiny_model(kLinear).explain(DoubleVector{1, 1.5}).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(findings[0].kind, "outside_training");
  EXPECT_THAT(findings[0].message, HasSubstr("in b:"));
}

TEST(Evaluate, AnEmptyPredictorIsNamed) {
  EXPECT_THAT([] { make_tiny_model(kLinear).score(DoubleVector{1, NAN}); },
              throws_input_error("predictor b"));
}

TEST(Evaluate, OverflowingWeightsStillGiveAScore) {
  const Model model = make_tiny_model(
      "components { weight: 1 network { layers { weights: [1e308, -1e308] biases: 0 } } }");
  const Explanation explanation = model.explain(DoubleVector{9, 9});
  EXPECT_THAT(explanation.score, AllOf(Ge(1), Le(5)));
  EXPECT_NEAR(sum_contributions(explanation), explanation.score, 1e-12);
}

TEST(Shapley, SplitsAnInteractionEqually) {
  const RowFunction product = [](std::span<const double> rows) {
    DoubleVector values;
    for (std::size_t i = 0; i < rows.size(); i += 3) values.push_back(rows[i] * rows[i + 2]);
    return values;
  };
  EXPECT_THAT(estimate_shapley_values(product, DoubleVector{0, 7, 0}, DoubleVector{2, 7, 3}, 4),
              ElementsAre(3, 0, 3));
}

TEST(ModelFile, AnyChangedBitOrLengthIsRefused) {
  const std::string intact = serialise_model(kStump);
  for (std::size_t offset = 0; offset < intact.size(); ++offset) {
    EXPECT_THAT([&] { Model::parse(intact.substr(0, offset)); }, throws_input_error("damaged"));
    std::string changed = intact;
    changed[offset] = static_cast<char>(changed[offset] ^ (1 << offset % 8));
    EXPECT_THAT([&] { Model::parse(changed); }, throws_input_error("damaged"));
  }
  EXPECT_THAT([&] { Model::parse(intact + "\n"); }, throws_input_error("damaged"));
}

TEST(ModelFile, UnsafeContentsAreRefused) {
  const std::pair<std::string, std::string> cases[] = {
      {"format_version: 2", "newer release"},
      {"name: 'two\\nlines'", "a name"},
      {"intercept: nan", "not finite"},
      {"predictors { name: 'a' perfect_value: 0 }", "twice"},
      {"predictors { name: 'c' perfect_predictor: 3 }", "perfect copy"},
      {"inputs { name: 'c' numerator { predictors: 2 weights: 1 } }", "not listed"},
      {"inputs { name: 'c' denominator { weights: 1 } }", "number of weights"},
      {"components { weight: 1 }", "unknown kind"},
      {"components { network { layers { weights: 1 biases: 1 } } }", "number of weights"},
      {"components { network { } }", "one output"},
      {"components { forest { trees { } } }", "empty"},
      {"components { forest { trees { right_offsets: 1 inputs: 0 values: 0 } } }", "past the end"},
      {"components { forest { trees { right_offsets: 0 inputs: 2 values: 0 } } }", "not listed"},
      {"components { neighbours { points: [1, 1] values: 1 k: 2 } }", "k must"},
      {"components { neighbours { points: [1, 1] values: 1 } }", "k must"},
      {"components { radial_basis { points: 1 weights: 1 gamma: 1 } }", "do not match"},
      {"stretch { x: [1, 1] y: [1, 2] }", "does not rise"},
      {"interval { }", "empty"},
      {"resolvable_difference: nan", "from 0 to 4"},
      {"fade { end: 0.001 }", "end later"},
  };
  for (const auto& test_case : cases) {
    EXPECT_THAT([&] { make_tiny_model(kLinear + (" " + test_case.first)); },
                throws_input_error(test_case.second))
        << test_case.first;
  }
}

// The files in tests/data/models are never rewritten: users' files of the same age must still open.
TEST(ModelFile, BuiltInAndStoredModelsAgreeWithTheirTrainer) {
  const auto builtin = get_builtin_model_files();
  std::vector<std::string> files(builtin.begin(), builtin.end());
  for (const auto& entry :
       std::filesystem::directory_iterator(test::get_project_path("tests/data/models"))) {
    files.push_back(test::read_file(entry.path()));
  }
  for (const std::string& bytes : files) {
    const Model model = Model::parse(bytes);
    const v1::ModelFile file = read_model_file(bytes);
    ASSERT_THAT(file.examples(), testing::Not(IsEmpty()));
    for (const auto& example : file.examples()) {
      const DoubleVector predictors(example.predictors().begin(), example.predictors().end());
      const Explanation explanation = model.explain(predictors);
      EXPECT_NEAR(explanation.score, example.score(), 1e-5) << file.name();
      EXPECT_NEAR(sum_contributions(explanation), explanation.score, 1e-12) << file.name();
    }
  }
}

// More rows than one batch, of which each changes one predictor, as in a breakdown.
TEST(BuiltIn, ABatchOfRowsGivesTheScoresOfSingleRows) {
  for (const std::string_view bytes : get_builtin_model_files()) {
    const v1::ModelFile file = read_model_file(bytes);
    const std::size_t width = file.predictors_size();
    DoubleVector row(file.examples(0).predictors().begin(), file.examples(0).predictors().end());
    const DoubleVector perfect = get_perfect_predictors(file, row);
    DoubleVector rows;
    DoubleVector expected;
    for (int i = 0; i < 101; ++i) {
      const int predictor = 7 * i % file.predictors_size();
      row[predictor] = file.examples(i % file.examples_size()).predictors(predictor);
      rows.append_range(row);
      expected.push_back(score_rows(file, std::span(rows).last(width), perfect)[0]);
    }
    test::for_each_instruction_set([&] {
      EXPECT_THAT(score_rows(file, rows, perfect), testing::Pointwise(DoubleNear(1e-12), expected))
          << file.name();
    });
  }
}

TEST(Components, VectorTanhIsAccurateForAnyMagnitude) {
  DoubleVector arguments{0, 1e308, -1e308, 360, -360, INFINITY, -INFINITY};
  for (int i = -400; i < 400; ++i) arguments.push_back(i / 19.0);
  DoubleVector expected;
  for (const double argument : arguments) expected.push_back(std::tanh(argument));
  test::for_each_instruction_set([&] {
    DoubleVector values = arguments;
    apply_vector_tanh(values);
    EXPECT_THAT(values, testing::Pointwise(DoubleNear(1e-15), expected));
  });
}

TEST(BuiltIn, APerfectCopyScoresExactlyFiveDespiteRoundingNoise) {
  for (const std::string_view bytes : get_builtin_model_files()) {
    const v1::ModelFile file = read_model_file(bytes);
    for (const double relief : {0.0, 0.3}) {
      DoubleVector observed;
      for (const auto& predictor : file.predictors()) {
        observed.push_back(predictor.name() == "g_pB2cA" ? 1 : relief);
      }
      DoubleVector predictors = get_perfect_predictors(file, observed);
      for (double& value : predictors) value += value == 1 ? -2e-7 : 2e-7;
      const Explanation explanation = Model::parse(bytes).explain(predictors);
      EXPECT_EQ(explanation.score, 5) << file.name();
      EXPECT_THAT(explanation.contributions, Each(0));
      EXPECT_THAT(explanation.findings, IsEmpty());
    }
  }
}

TEST(BuiltIn, ExtremePredictorsGiveAScoreWithinTheScale) {
  const DoubleVector extremes = {0, 1, 0.5, -1, 1e-320, 1e30, 1.7e308, -1.7e308};
  std::minstd_rand random;
  const ModelStore store;
  for (const Model& model : store.list_models()) {
    for (int trial = 0; trial < 20; ++trial) {
      DoubleVector predictors(model.info().predictors.size());
      for (double& value : predictors) value = extremes[random() % extremes.size()];
      const Explanation explanation = model.explain(predictors);
      EXPECT_THAT(explanation.score, AllOf(Ge(1), Le(5)));
      EXPECT_EQ(explanation.interval.has_value(), explanation.findings.empty());
      EXPECT_THAT(sum_contributions(explanation), DoubleNear(explanation.score, 1e-12));
    }
  }
}

TEST(BuiltIn, EachPerceptualMetricHasASmallModelForEachChoiceOfChannels) {
  const ModelStore store;
  for (const char* metric : {"pointpca2", "pointpca"}) {
    for (const auto channels : {Channels::kAll, Channels::kGeometryOnly, Channels::kColourOnly}) {
      EXPECT_NE(store.find_default(metric, channels), nullptr);
    }
  }
  EXPECT_EQ(store.find_default("psnr", Channels::kAll), nullptr);
  for (const std::string_view bytes : get_builtin_model_files()) EXPECT_LT(bytes.size(), 2'000'000);
}

TEST(Store, ColumnsSelectTheModelAndMissingOnesAreReported) {
  const ModelStore store;
  for (const Model& model : store.list_models()) {
    if (!store.is_default(model)) continue;
    EXPECT_EQ(store.get_default_for_columns(model.info().predictors).info().name,
              model.info().name);
  }
  auto columns = store.find_default("pointpca2", Channels::kAll)->info().predictors;
  columns.append_range(store.find_default("pointpca", Channels::kAll)->info().predictors);
  EXPECT_EQ(store.get_default_for_columns(columns).info().metric, "pointpca2");
  std::erase(columns, "t_var_u");
  EXPECT_THAT([&] { store.get_default_for_columns(columns); },
              throws_input_error("lacks: t_var_u"));
  EXPECT_THAT([&] { store.get_default_for_columns({}); }, throws_input_error("no column"));
}

TEST(Store, ConcurrentFirstUseReturnsOneModel) {
  const ModelStore store;
  const auto find_model = [&] { return store.find_default("pointpca", Channels::kColourOnly); };
  auto other = std::async(std::launch::async, find_model);
  const Model* model = find_model();
  EXPECT_EQ(other.get(), model);
  EXPECT_EQ(model->info().name, "pointpca-colour-v1");
}

class StoreDirectory : public testing::Test {
 protected:
  void SetUp() override { std::filesystem::create_directory(directory); }
  void TearDown() override { std::filesystem::remove_all(directory); }
  void write_file(const char* name, const std::string& bytes) {
    std::ofstream(directory / name, std::ios::binary) << bytes;
  }

  const std::filesystem::path directory =
      testing::TempDir() + "pcqa-models-" + std::to_string(getpid());
  ModelStore store;
};

TEST_F(StoreDirectory, LoadsModelsWithoutChangingTheDefaults) {
  write_file("tiny.pcqa-model", serialise_model(kLinear));
  write_file("._tiny.pcqa-model", "a macOS side file");
  write_file("README.txt", "notes");
  store.load_directory(directory);
  EXPECT_FALSE(store.is_default(store.get_model("tiny-v1")));
  EXPECT_THAT([&] { store.get_model("other"); }, throws_input_error("tiny-v1"));
}

TEST_F(StoreDirectory, AFileKeepsTheNameThatABuiltInModelTakes) {
  write_file("mine.pcqa-model", serialise_model(kLinear + std::string(" name: 'pointpca2-v2'")));
  EXPECT_THAT(store.load_directory(directory), ElementsAre(HasSubstr("pointpca2-v2.builtin")));
  EXPECT_EQ(store.get_model("pointpca2-v2").info().regressor, "test");
  EXPECT_FALSE(store.is_default(store.get_model("pointpca2-v2")));
  EXPECT_EQ(store.find_default("pointpca2", Channels::kAll),
            &store.get_model("pointpca2-v2.builtin"));
}

TEST_F(StoreDirectory, ACopyOfABuiltInModelChangesNothing) {
  write_file("copy.pcqa-model", std::string(get_builtin_model_files()[0]));
  EXPECT_THAT(store.load_directory(directory), IsEmpty());
  EXPECT_EQ(store.list_models().size(), get_builtin_model_files().size());
}

TEST_F(StoreDirectory, ErrorsIncludeTheFilePath) {
  EXPECT_THAT([&] { store.load_directory(directory); }, throws_input_error("holds no"));
  EXPECT_THAT([&] { store.load_directory(directory / "missing"); },
              throws_input_error("missing: No such"));
  write_file("b.pcqa-model", serialise_model(kLinear));
  write_file("c.pcqa-model", serialise_model(kStump));
  EXPECT_THAT([&] { store.load_directory(directory); },
              throws_input_error("c.pcqa-model: the model name"));
  write_file("a.pcqa-model", serialise_model(kLinear).substr(1));
  EXPECT_THAT([&] { store.load_directory(directory); },
              throws_input_error("a.pcqa-model: damaged"));
}

}  // namespace
}  // namespace pcqa
