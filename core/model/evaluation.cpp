#include "core/model/evaluation.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <cstdint>

#include "core/model/components.h"
#include "core/model/forest.h"
#include "pcqa/v1/model.pb.h"

namespace pcqa {
namespace {

// As std::clamp, but NaN gives `low`: extreme predictors or weights can overflow.
double clamp_nan_to_low(double value, double low, double high) {
  return value > low ? std::min(value, high) : low;
}

double evaluate_sum(const v1::WeightedSum& sum, std::span<const double> predictors) {
  double value = sum.constant();
  for (int i = 0; i < sum.weights_size(); ++i) {
    value += sum.weights(i) * predictors[sum.predictors(i)];
  }
  return value;
}

// Returns the row-major matrix of the inputs of up to kMaxBatchRows `rows`. An input is evaluated
// only in the rows where one of its predictors differs from the previous row.
std::vector<double> evaluate_inputs(const v1::ModelFile& file, std::span<const double> rows) {
  const std::size_t width = file.predictors_size();
  const std::size_t row_count = rows.size() / width;
  std::vector<std::bitset<kMaxBatchRows>> changed_rows(width);
  for (std::size_t i = width; i < rows.size(); ++i) {
    if (rows[i] != rows[i - width]) changed_rows[i % width].set(i / width);
  }

  const std::size_t input_count = file.inputs_size();
  std::vector<double> inputs(row_count * input_count);
  for (std::size_t column = 0; const auto& input : file.inputs()) {
    std::bitset<kMaxBatchRows> stale_rows = 1;
    for (const auto* sum : {&input.numerator(), &input.denominator()}) {
      for (const std::uint32_t predictor : sum->predictors()) stale_rows |= changed_rows[predictor];
    }
    double value = 0;
    for (std::size_t row = 0; row < row_count; ++row) {
      if (stale_rows[row]) value = evaluate_input(input, rows.subspan(row * width, width));
      inputs[row * input_count + column] = value;
    }
    ++column;
  }
  return inputs;
}

}  // namespace

double compute_fade_factor(const v1::Fade& fade, std::span<const double> predictors,
                           std::span<const double> perfect) {
  double damage = 0;
  for (const auto& input : fade.inputs()) {
    const double distance =
        std::abs(evaluate_input(input, predictors) - evaluate_input(input, perfect));
    damage = std::max(damage, distance);
    if (damage >= fade.end()) break;
  }
  return clamp_nan_to_low((damage - fade.start()) / (fade.end() - fade.start()), 0, 1);
}

double evaluate_curve(const v1::Curve& curve, double x) {
  const auto& xs = curve.x();
  const auto next = static_cast<int>(std::ranges::lower_bound(xs, x) - xs.begin());
  if (next == 0) return curve.y(0);
  if (next == xs.size()) return curve.y(next - 1);
  return std::lerp(curve.y(next - 1), curve.y(next),
                   (x - xs[next - 1]) / (xs[next] - xs[next - 1]));
}

double evaluate_input(const v1::ModelInput& input, std::span<const double> predictors) {
  double value = evaluate_sum(input.numerator(), predictors);
  if (input.has_denominator() && value != 0) value /= evaluate_sum(input.denominator(), predictors);
  if (input.log_offset() > 0) value = std::log(std::max(value, 0.0) + input.log_offset());
  return clamp_nan_to_low(value, input.low(), input.high());
}

std::vector<double> get_perfect_predictors(const v1::ModelFile& file,
                                           std::span<const double> predictors) {
  std::vector<double> perfect;
  perfect.reserve(predictors.size());
  for (const auto& predictor : file.predictors()) {
    perfect.push_back(predictor.has_perfect_value() ? predictor.perfect_value()
                                                    : predictors[predictor.perfect_predictor()]);
  }
  return perfect;
}

std::vector<double> score_rows(const v1::ModelFile& file, std::span<const double> rows,
                               std::span<const double> perfect) {
  const std::size_t width = perfect.size();
  std::vector<double> scores(rows.size() / width, file.intercept());
  for (std::size_t begin = 0; begin < scores.size(); begin += kMaxBatchRows) {
    const std::size_t count = std::min(kMaxBatchRows, scores.size() - begin);
    const std::vector<double> inputs =
        evaluate_inputs(file, rows.subspan(begin * width, count * width));
    for (const auto& component : file.components())
      accumulate_component(component, inputs, std::span(scores).subspan(begin, count));
  }

  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double stretched =
        file.has_stretch() ? evaluate_curve(file.stretch(), scores[i]) : scores[i];
    const double opinion = clamp_nan_to_low(stretched, kWorstScore, kBestScore);
    const double fade_factor =
        compute_fade_factor(file.fade(), rows.subspan(i * width, width), perfect);
    scores[i] = kBestScore - fade_factor * (kBestScore - opinion);
  }
  return scores;
}

}  // namespace pcqa
