#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/finding.h"

namespace pcqa {

// Increases with every change to the rules that can change a score.
inline constexpr std::uint32_t kRulesVersion = 2;

inline constexpr std::string_view kMissingRegion = "missing_region";
inline constexpr std::string_view kStrayPoints = "stray_points";
inline constexpr std::string_view kWrongColours = "wrong_colours";
inline constexpr std::string_view kWrongReflectance = "wrong_reflectance";
inline constexpr std::string_view kLocalDamage = "local_damage";
inline constexpr std::string_view kMisaligned = "misaligned";
inline constexpr std::string_view kUnrelated = "unrelated";

// The kinds of finding that lower a score.
inline constexpr std::array kPenaltyKinds{kMissingRegion,    kStrayPoints, kWrongColours,
                                          kWrongReflectance, kLocalDamage, kMisaligned,
                                          kUnrelated};

struct IntegrityViolation {
  Finding finding;
  double severity = 0;  // Positive. The score's part above 1 is multiplied by exp(-severity).
};

// The result of the rules for one distorted cloud.
struct IntegrityReport {
  std::vector<IntegrityViolation> violations;  // None for ordinary codec output.
  // The largest loss of score that a model may report. See measure_visible_error.
  double visible_error = std::numeric_limits<double>::infinity();
  // Distinct points.
  std::uint64_t reference_point_count = 0;
  std::uint64_t distorted_point_count = 0;

  // Returns `score` after the violations' penalty.
  double apply_penalty(double score) const;

  // Returns a model's score after the visibility bound, and then the penalty.
  double apply_rules(double model_score) const;

  // "visibility" if the bound applies, and one for each violation. They add up to
  // apply_rules(model_score) - model_score.
  std::vector<Adjustment> get_adjustments(double model_score) const;
};

}  // namespace pcqa
