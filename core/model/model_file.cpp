#include "core/model/model_file.h"

#include <zlib.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdint>
#include <functional>
#include <set>

#include "core/base/error.h"
#include "pcqa/v1/model.pb.h"

namespace pcqa {
namespace {

constexpr std::uint32_t kModelFormatVersion = 1;
constexpr std::string_view kChecksumTag = "\xa5\x06";  // Field 100, 32 bits wide.
constexpr std::size_t kChecksumBytes = 4;
// These bound the time and memory of one breakdown, for any file.
constexpr int kMaxPredictors = 256;
constexpr int kMaxInputs = 1024;
constexpr int kMaxLayerWidth = 4096;
constexpr std::size_t kMaxNameLength = 100;

std::string compute_checksum(std::string_view bytes) {
  const auto crc = crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
  std::string little_endian;
  for (std::size_t i = 0; i < kChecksumBytes; ++i) little_endian += static_cast<char>(crc >> 8 * i);
  return little_endian;
}

void check_condition(bool condition, const char* message) {
  if (!condition) throw InputError(std::string("invalid model: ") + message);
}

template <typename Numbers = std::initializer_list<double>>
void check_finite(const Numbers& numbers) {
  check_condition(std::ranges::all_of(numbers, [](auto v) { return std::isfinite(v); }),
                  "a number is not finite");
}

void check_name(const std::string& name) {
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '_' || c == '-';
  };
  check_condition(
      !name.empty() && name.size() <= kMaxNameLength && std::ranges::all_of(name, is_allowed),
      "a name is not 1 to 100 letters, digits, '.', '_' and '-'");
}

bool is_valid_index(std::uint32_t index, int count) {
  return index < static_cast<std::uint32_t>(count);
}

void check_predictors(const v1::ModelFile& file) {
  const int count = file.predictors_size();
  check_condition(count > 0 && count <= kMaxPredictors, "the model must read 1 to 256 predictors");
  std::set<std::string_view> names;
  for (const auto& predictor : file.predictors()) {
    check_name(predictor.name());
    check_condition(names.insert(predictor.name()).second, "a predictor is listed twice");
    check_condition(
        predictor.has_perfect_value() || (predictor.has_perfect_predictor() &&
                                          is_valid_index(predictor.perfect_predictor(), count)),
        "a predictor has no value for a perfect copy");
    check_finite({predictor.perfect_value()});
  }
}

void check_sum(const v1::WeightedSum& sum, int predictors) {
  check_condition(sum.predictors_size() == sum.weights_size() && sum.weights_size() <= predictors,
                  "a sum has the wrong number of weights");
  for (const auto index : sum.predictors()) {
    check_condition(is_valid_index(index, predictors),
                    "an input reads a predictor that is not listed");
  }
  check_finite(sum.weights());
  check_finite({sum.constant()});
}

void check_inputs(const google::protobuf::RepeatedPtrField<v1::ModelInput>& inputs,
                  int predictors) {
  check_condition(!inputs.empty() && inputs.size() <= kMaxInputs,
                  "the model and its fade must each have 1 to 1024 inputs");
  for (const auto& input : inputs) {
    check_name(input.name());
    check_sum(input.numerator(), predictors);
    check_sum(input.denominator(), predictors);
    check_finite(
        {input.log_offset(), input.low(), input.high(), input.trained_low(), input.trained_high()});
    check_condition(input.low() <= input.high(), "an input's bounds are reversed");
  }
}

void check_network(const v1::Network& network, int inputs) {
  int width = inputs;
  for (const auto& layer : network.layers()) {
    const int outputs = layer.biases_size();
    check_condition(outputs > 0 && outputs <= kMaxLayerWidth,
                    "a layer must have 1 to 4096 outputs");
    check_condition(layer.weights_size() == outputs * width,
                    "a layer has the wrong number of weights");
    check_condition(v1::Network::Activation_IsValid(layer.activation()),
                    "an activation is unknown");
    check_finite(layer.weights());
    check_finite(layer.biases());
    width = outputs;
  }
  check_condition(width == 1, "a network must end in one output");
}

void check_tree(const v1::Forest::Tree& tree, int inputs) {
  const int nodes = tree.values_size();
  check_condition(nodes > 0 && tree.inputs_size() == nodes && tree.right_offsets_size() == nodes,
                  "a tree's lists are empty or differ in length");
  check_finite(tree.values());
  // Children lie after their parent, so every traversal terminates.
  for (int node = 0; node < nodes; ++node) {
    check_condition(is_valid_index(tree.right_offsets(node), nodes - node),
                    "a node's child is past the end");
    check_condition(is_valid_index(tree.inputs(node), inputs),
                    "a node tests an input that is not listed");
  }
}

void check_points(const google::protobuf::RepeatedField<double>& points,
                  const google::protobuf::RepeatedField<double>& values, int inputs) {
  check_condition(points.size() == std::int64_t{values.size()} * inputs,
                  "a component's points do not match the input count");
  check_finite(points);
  check_finite(values);
}

void check_component(const v1::ModelComponent& component, int inputs) {
  check_finite({component.weight()});
  switch (component.kind_case()) {
    case v1::ModelComponent::kNetwork:
      return check_network(component.network(), inputs);
    case v1::ModelComponent::kForest:
      for (const auto& tree : component.forest().trees()) check_tree(tree, inputs);
      return;
    case v1::ModelComponent::kNeighbours: {
      const auto& neighbours = component.neighbours();
      check_condition(is_valid_index(neighbours.k() - 1, neighbours.values_size()),
                      "k must be from 1 to the number of points");
      return check_points(neighbours.points(), neighbours.values(), inputs);
    }
    case v1::ModelComponent::kRadialBasis: {
      const auto& basis = component.radial_basis();
      check_condition(basis.gamma() > 0 && std::isfinite(basis.gamma()), "gamma must be positive");
      return check_points(basis.points(), basis.weights(), inputs);
    }
    case v1::ModelComponent::KIND_NOT_SET:
      check_condition(false, "a component is of an unknown kind");
  }
}

void check_curve(const v1::Curve& curve) {
  check_condition(curve.x_size() > 0 && curve.x_size() == curve.y_size(),
                  "a curve's lists are empty or differ in length");
  check_finite(curve.x());
  check_finite(curve.y());
  check_condition(std::ranges::adjacent_find(curve.x(), std::greater_equal<>()) == curve.x().end(),
                  "a curve's x does not rise");
}

void check_model(const v1::ModelFile& file) {
  check_name(file.name());
  check_name(file.metric());
  check_name(file.regressor());
  check_condition(v1::ModelChannels_IsValid(file.channels()), "the value of channels is unknown");
  check_predictors(file);
  check_inputs(file.inputs(), file.predictors_size());
  check_finite({file.intercept(), file.fade().start(), file.fade().end()});
  check_condition(file.components_size() > 0, "the model has no components");
  for (const auto& component : file.components()) check_component(component, file.inputs_size());
  if (file.has_stretch()) check_curve(file.stretch());
  check_inputs(file.fade().inputs(), file.predictors_size());
  check_condition(file.fade().start() >= 0 && file.fade().start() < file.fade().end(),
                  "the fade must start at 0 or above, and end later");
  check_condition(file.resolvable_difference() >= 0 && file.resolvable_difference() <= 4,
                  "resolvable_difference must be from 0 to 4");
  if (file.has_interval()) {
    check_curve(file.interval().low());
    check_curve(file.interval().high());
  }
}

bool has_valid_checksum(std::string_view bytes) {
  if (bytes.size() < kChecksumBytes) return false;
  const auto covered = bytes.substr(0, bytes.size() - kChecksumBytes);
  return covered.ends_with(kChecksumTag) && bytes.ends_with(compute_checksum(covered));
}

}  // namespace

v1::ModelFile read_model_file(std::string_view bytes) {
  if (bytes.size() > kMaxModelBytes) throw LimitError("a model file may not exceed 64 MiB");
  if (!has_valid_checksum(bytes)) {
    throw InputError("damaged, truncated, or not a model file: its checksum does not match");
  }
  v1::ModelFile file;
  check_condition(file.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
                  "the file is not a ModelFile message");
  check_condition(file.format_version() > 0, "format_version is missing");
  if (file.format_version() > kModelFormatVersion) {
    throw InputError("model format " + std::to_string(file.format_version()) +
                     " needs a newer release of pcqa");
  }
  check_model(file);
  return file;
}

std::string append_checksum(std::string message) {
  message += kChecksumTag;
  message += compute_checksum(message);
  return message;
}

}  // namespace pcqa
