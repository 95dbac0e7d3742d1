#include "core/model/model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <stdexcept>

#include "core/base/error.h"
#include "core/model/components.h"
#include "core/model/evaluation.h"
#include "core/model/model_file.h"
#include "core/model/shapley.h"
#include "pcqa/v1/model.pb.h"

namespace pcqa {
namespace {

// About a millisecond of multiply-adds. A costly model gets fewer permutations in its breakdown.
constexpr std::int64_t kBreakdownBudget = 4'000'000;
constexpr std::int64_t kMaxPermutationPairs = 4;
constexpr std::size_t kMaxInputsNamed = 3;

Channels get_channels(const v1::ModelFile& file) {
  if (file.channels() == v1::MODEL_CHANNELS_GEOMETRY_ONLY) return Channels::kGeometryOnly;
  if (file.channels() == v1::MODEL_CHANNELS_COLOUR_ONLY) return Channels::kColourOnly;
  return Channels::kAll;
}

ModelInfo make_model_info(const v1::ModelFile& file, std::size_t file_size) {
  std::vector<std::string> predictors;
  for (const auto& predictor : file.predictors()) predictors.push_back(predictor.name());
  return {.name = file.name(),
          .metric = file.metric(),
          .description = file.description(),
          .regressor = file.regressor(),
          .predictors = std::move(predictors),
          .parameters = {file.parameters().begin(), file.parameters().end()},
          .channels = get_channels(file),
          .digest = fmt::format("{:08x}{:08x}", file.checksum(), file_size),
          .resolvable_difference = file.has_resolvable_difference()
                                       ? std::optional(file.resolvable_difference())
                                       : std::nullopt};
}

int select_permutation_pair_count(const v1::ModelFile& file) {
  std::int64_t row_cost = 1;
  for (const auto& component : file.components()) row_cost += estimate_component_cost(component);
  const std::int64_t pair_cost = 2 * row_cost * file.predictors_size();
  return static_cast<int>(
      std::clamp<std::int64_t>(kBreakdownBudget / pair_cost, 1, kMaxPermutationPairs));
}

void check_predictor_values(const ModelInfo& info, std::span<const double> predictors) {
  if (predictors.size() != info.predictors.size()) {
    throw std::invalid_argument(fmt::format("model {} takes {} predictors, not {}", info.name,
                                            info.predictors.size(), predictors.size()));
  }
  for (std::size_t i = 0; i < predictors.size(); ++i) {
    if (!std::isfinite(predictors[i])) {
      throw InputError(fmt::format("predictor {} is empty or not finite", info.predictors[i]));
    }
  }
}

// The interval contracts to 5 with the fade, as the score does.
Interval evaluate_interval(const v1::ScoreInterval& interval, double score, double fade_factor) {
  const double low = std::lerp(kBestScore, evaluate_curve(interval.low(), score), fade_factor);
  return {.low = std::fmax(kWorstScore, std::fmin(low, score)),
          .high = std::fmin(kBestScore, std::fmax(evaluate_curve(interval.high(), score), score))};
}

// Correlated predictors get weights of opposite sign, so some contributions are positive. Sets
// those to 0 and scales the negative ones to sum to `total`, which preserves their order.
void redistribute_positive_contributions(std::span<double> contributions, double total) {
  double losses = 0;
  for (const double each : contributions) losses += std::min(each, 0.0);
  for (double& each : contributions) each = each < 0 ? total * (each / losses) : 0;
}

std::vector<Finding> check_training_range(const v1::ModelFile& file,
                                          std::span<const double> predictors) {
  std::vector<std::string_view> names;
  for (const auto& input : file.inputs()) {
    const double value = evaluate_input(input, predictors);
    if (value < input.trained_low() || value > input.trained_high()) names.push_back(input.name());
  }
  if (names.empty()) return {};
  const auto named = std::span(names).first(std::min(names.size(), kMaxInputsNamed));
  const std::size_t others = names.size() - named.size();
  return {
      {"outside_training",
       fmt::format("this pair is unlike those that the model was trained on, in {}{}: the "
                   "score is less reliable than usual",
                   fmt::join(named, ", "), others > 0 ? fmt::format(" and {} more", others) : "")}};
}

}  // namespace

struct Model::State {
  v1::ModelFile file;
  ModelInfo info;
  int permutation_pairs = 1;
};

Model Model::parse(std::string_view bytes) {
  auto state = std::make_shared<State>();
  state->file = read_model_file(bytes);
  state->info = make_model_info(state->file, bytes.size());
  state->permutation_pairs = select_permutation_pair_count(state->file);
  return Model(std::move(state));
}

Model Model::copy_with_name(std::string name) const {
  auto state = std::make_shared<State>(*state_);
  state->info.name = std::move(name);
  return Model(std::move(state));
}

const ModelInfo& Model::info() const { return state_->info; }

double Model::score(std::span<const double> predictors) const {
  check_predictor_values(info(), predictors);
  return score_rows(state_->file, predictors, get_perfect_predictors(state_->file, predictors))[0];
}

Explanation Model::explain(std::span<const double> predictors) const {
  const v1::ModelFile& file = state_->file;
  Explanation explanation;
  explanation.score = score(predictors);
  const std::vector<double> perfect = get_perfect_predictors(file, predictors);
  if (file.has_interval()) {
    explanation.interval = evaluate_interval(file.interval(), explanation.score,
                                             compute_fade_factor(file.fade(), predictors, perfect));
  }
  if (explanation.score == kBestScore) {
    // A perfect score has no loss to attribute, and needs no range check.
    explanation.contributions.resize(predictors.size());
    return explanation;
  }
  explanation.contributions = estimate_shapley_values(
      [&](std::span<const double> rows) { return score_rows(file, rows, perfect); }, perfect,
      predictors, state_->permutation_pairs);
  redistribute_positive_contributions(explanation.contributions, explanation.score - kBestScore);
  explanation.findings = check_training_range(file, predictors);
  if (!explanation.findings.empty()) explanation.interval.reset();
  return explanation;
}

}  // namespace pcqa
