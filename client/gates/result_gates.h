#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/gates/violation.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::gates {

struct GateFlags {
  std::optional<double> fail_below;
  std::vector<std::string> requirements;   // Such as "d1_psnr>=70".
  std::vector<std::string> finding_kinds;  // "any" matches all.

  bool empty() const { return !fail_below && requirements.empty() && finding_kinds.empty(); }
};

// The tests that --fail-below, --require and --fail-on apply to each answer.
class ResultGates {
 public:
  ResultGates() = default;
  // `has_frames` says whether the run has a sequence. Throws client::InputError for a gate that is
  // malformed, or that no result of this run could fail.
  ResultGates(const GateFlags& flags, const v1::DescribeResponse& server,
              const v1::ScoreOptions& options, bool has_frames);

  // Results with an error are skipped, because the caller reports those.
  std::vector<Violation> check_answer(const v1::Answer& answer) const;

  // Whether --fail-on has this exact `kind`.
  bool has_finding_kind(const std::string& kind) const;

 private:
  struct Requirement {
    std::string text;
    std::string metric;
    std::string predictor;  // Empty for the score.
    bool is_lower_bound = true;
    bool is_strict = false;
    double bound = 0;
  };

  void add_requirement(const std::string& text, const v1::DescribeResponse& server,
                       const std::vector<std::string>& metrics);
  static std::optional<Violation> check_requirement(const Requirement& requirement,
                                                    const v1::MetricResult& result);
  std::optional<Violation> check_minimum_score(const v1::Answer& answer) const;
  std::optional<Violation> check_colour_coverage(const v1::Answer& answer) const;

  std::optional<double> fail_below_;
  std::vector<Requirement> requirements_;
  std::vector<std::string> finding_kinds_;
  std::set<std::string> colour_predictors_;  // Of the selected metrics.
};

}  // namespace pcqa::gates
