#pragma once

#include <optional>
#include <string>

#include "core/metrics/metric_descriptor.h"

namespace pcqa::analysis {

// A quality value that summaries, gates and reports include: a metric's score, or one of its
// primary predictors.
struct Measure {
  std::string name;  // The metric's name for a score, and otherwise the predictor's name.
  std::string label{};
  std::string unit{};
  Direction direction = Direction::kHigherIsBetter;
  Attribute attribute = Attribute::kGeometryAndColour;
  std::optional<double> perfect_value{};
  bool is_score = false;

  bool is_lower_better() const { return direction == Direction::kLowerIsBetter; }
};

}  // namespace pcqa::analysis
