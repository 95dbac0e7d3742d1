#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/finding.h"
#include "core/cloud/channels.h"

namespace pcqa {

struct ModelInfo {
  std::string name;  // Includes the version.
  std::string metric;
  std::string description;
  std::string regressor;
  std::vector<std::string> predictors;            // In the order that score() expects.
  std::map<std::string, std::string> parameters;  // The metric's, in its training data.
  Channels channels = Channels::kAll;
  std::string digest;
  // The score difference, between encodes of one content, at which viewers agree on the order nine
  // times in ten. Absent if it was not calibrated.
  std::optional<double> resolvable_difference{};
};

struct Interval {
  double low = 0;
  double high = 0;
};

struct Explanation {
  double score = 0;
  // One for each predictor, and none above 0. 5 plus their sum is the score.
  std::vector<double> contributions;
  std::optional<Interval> interval;  // Absent outside the range on which it was calibrated.
  std::vector<Finding> findings;
};

// Turns predictors into a score from 1 to 5. Immutable, so threads may share it.
class Model {
 public:
  // Throws InputError if the bytes are not a complete, valid model file.
  static Model parse(std::string_view bytes);

  Model copy_with_name(std::string name) const;

  const ModelInfo& info() const;

  // `predictors` follows info().predictors. Throws InputError if one is not finite.
  double score(std::span<const double> predictors) const;
  Explanation explain(std::span<const double> predictors) const;

 private:
  struct State;
  explicit Model(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

}  // namespace pcqa
