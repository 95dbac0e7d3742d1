#include "client/gates/result_gates.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "client/analysis/flicker.h"
#include "client/csv/records.h"
#include "client/library/errors.h"
#include "client/output/metric_catalog.h"

namespace pcqa::gates {
namespace {

using client::InputError;

constexpr const char* kAnyKind = "any";
constexpr const char* kWrongColoursKind = "wrong_colours";

// What `name` means for `metric`: a predictor's name, "" for the score, or nothing.
std::optional<std::string> resolve_name(std::string name, const v1::MetricDescription& metric) {
  if (name.starts_with(metric.name() + ".")) name.erase(0, metric.name().size() + 1);
  if (metric.perceptual() && (name == "score" || name == metric.name())) return "";
  if (std::ranges::contains(metric.predictors(), name, &v1::PredictorDescription::name))
    return name;
  return std::nullopt;
}

void check_finding_kinds(const std::vector<std::string>& kinds, const v1::DescribeResponse& server,
                         const std::vector<std::string>& metrics, bool can_flicker) {
  std::set<std::string> possible_kinds;
  for (const v1::MetricDescription& metric : server.metrics()) {
    if (std::ranges::contains(metrics, metric.name()))
      possible_kinds.insert_range(metric.finding_kinds());
  }
  if (can_flicker) possible_kinds.insert(analysis::kFlickerKind);
  if (!possible_kinds.empty()) possible_kinds.insert(kAnyKind);
  for (const std::string& kind : kinds) {
    if (possible_kinds.contains(kind)) continue;
    throw InputError(
        fmt::format("--fail-on {} has nothing to test: with {}, this run can report {}", kind,
                    fmt::join(metrics, ", "),
                    possible_kinds.empty() ? "no finding"
                                           : fmt::format("{}", fmt::join(possible_kinds, ", "))));
  }
}

// Six digits, or all if six would equal `bound`.
std::string format_tested_value(double value, double bound) {
  const std::string text = fmt::format("{:.6g}", value);
  return text == fmt::format("{:.6g}", bound) ? fmt::format("{}", value) : text;
}

}  // namespace

ResultGates::ResultGates(const GateFlags& flags, const v1::DescribeResponse& server,
                         const v1::ScoreOptions& options, bool has_frames)
    : fail_below_(flags.fail_below), finding_kinds_(flags.finding_kinds) {
  const std::vector<std::string> metrics = output::list_selected_metrics(server, options);
  bool has_score = false;
  for (const std::string& name : metrics) {
    const v1::MetricDescription* metric = output::find_metric(server, name);
    if (metric == nullptr) throw InputError("the server has no metric named " + name);
    has_score |= metric->perceptual();
    for (const v1::PredictorDescription& predictor : metric->predictors()) {
      if (predictor.attribute() == v1::PredictorDescription::ATTRIBUTE_COLOUR) {
        colour_predictors_.insert(predictor.name());
      }
    }
  }
  if (fail_below_ && !has_score) {
    throw InputError("--fail-below has no score to test: " + metrics.at(0) + " gives none");
  }
  for (const std::string& text : flags.requirements) add_requirement(text, server, metrics);
  check_finding_kinds(finding_kinds_, server, metrics,
                      has_frames && options.channels() != v1::CHANNELS_GEOMETRY_ONLY);
}

void ResultGates::add_requirement(const std::string& text, const v1::DescribeResponse& server,
                                  const std::vector<std::string>& metrics) {
  const std::size_t offset = std::min(text.find_first_of("<>"), text.size());
  const std::string name(csv::trim(std::string_view(text).substr(0, offset)));
  const std::string comparison = text.substr(offset);
  Requirement requirement{text, "", "", comparison.starts_with('>'),
                          !comparison.starts_with(">=") && !comparison.starts_with("<=")};
  if (name.empty() || comparison.empty() ||
      !absl::SimpleAtod(comparison.substr(requirement.is_strict ? 1 : 2), &requirement.bound) ||
      std::isnan(requirement.bound)) {
    throw InputError("--require takes NAME>=VALUE, or <=, > or <, in quotes for the shell, not " +
                     text);
  }

  std::vector<std::string> matching_metrics;
  std::string advice = "no metric has a value named " + name;
  for (const v1::MetricDescription& metric : server.metrics()) {
    const std::optional<std::string> predictor = resolve_name(name, metric);
    if (!predictor) continue;
    if (!std::ranges::contains(metrics, metric.name())) {
      advice = "add --metric " + metric.name();
      continue;
    }
    matching_metrics.push_back(metric.name());
    requirement.metric = metric.name();
    requirement.predictor = *predictor;
    requirements_.push_back(requirement);
  }
  if (matching_metrics.empty()) {
    throw InputError(fmt::format("--require '{}' has nothing to test: {}", text, advice));
  }
  if (matching_metrics.size() > 1 && name != "score") {
    throw InputError(fmt::format("--require '{}' is ambiguous: write {}.{} or {}.{}", text,
                                 matching_metrics[0], name, matching_metrics[1], name));
  }
}

std::optional<Violation> ResultGates::check_requirement(const Requirement& requirement,
                                                        const v1::MetricResult& result) {
  const bool is_score = requirement.predictor.empty();
  const std::string name = is_score ? "the " + result.metric() + " score" : requirement.predictor;
  const v1::Predictor* predictor = output::find_predictor(result, requirement.predictor);
  if (is_score ? !result.has_score() : predictor == nullptr) {
    return Violation{
        Violation::Kind::kUntestable,
        fmt::format("--require '{}' has nothing to test: {}", requirement.text,
                    is_score ? result.no_score_reason() : "the result has no " + name)};
  }
  const double value = is_score ? result.score() : predictor->value();
  const bool is_inside =
      requirement.is_lower_bound ? value > requirement.bound : value < requirement.bound;
  if (is_inside || (!requirement.is_strict && value == requirement.bound)) return std::nullopt;
  return Violation{Violation::Kind::kFailed,
                   fmt::format("{} is {}, which fails {}", name,
                               format_tested_value(value, requirement.bound), requirement.text)};
}

std::optional<Violation> ResultGates::check_minimum_score(const v1::Answer& answer) const {
  if (!fail_below_) return std::nullopt;
  const v1::MetricResult* worst = nullptr;
  std::string reason;
  for (const v1::MetricResult& result : answer.results()) {
    if (result.has_score() && (worst == nullptr || result.score() < worst->score()))
      worst = &result;
    if (reason.empty()) reason = result.no_score_reason();
  }
  if (worst == nullptr) {
    if (answer.has_error() || std::ranges::any_of(answer.results(), &v1::MetricResult::has_error))
      return std::nullopt;
    return Violation{Violation::Kind::kUntestable,
                     "--fail-below has no score to test" + (reason.empty() ? "" : ": " + reason)};
  }
  if (worst->score() >= *fail_below_) return std::nullopt;
  return Violation{Violation::Kind::kFailed,
                   fmt::format("the {} score {} is under {}", worst->metric(),
                               format_tested_value(worst->score(), *fail_below_), *fail_below_)};
}

std::optional<Violation> ResultGates::check_colour_coverage(const v1::Answer& answer) const {
  if (!has_finding_kind(kWrongColoursKind) || answer.has_error()) return std::nullopt;
  for (const v1::MetricResult& result : answer.results()) {
    if (result.has_error()) return std::nullopt;
    for (const v1::Predictor& predictor : result.predictors()) {
      if (colour_predictors_.contains(predictor.name())) return std::nullopt;
    }
  }
  return Violation{Violation::Kind::kUntestable,
                   "--fail-on wrong_colours has nothing to test: no colour was compared"};
}

bool ResultGates::has_finding_kind(const std::string& kind) const {
  return std::ranges::contains(finding_kinds_, kind);
}

std::vector<Violation> ResultGates::check_answer(const v1::Answer& answer) const {
  std::vector<Violation> violations;
  const auto add_violation = [&](const std::optional<Violation>& violation) {
    if (violation && !std::ranges::contains(violations, violation->message, &Violation::message)) {
      violations.push_back(*violation);
    }
  };
  add_violation(check_minimum_score(answer));
  add_violation(check_colour_coverage(answer));
  for (const v1::MetricResult& result : answer.results()) {
    if (result.has_error()) continue;
    for (const Requirement& requirement : requirements_) {
      if (requirement.metric == result.metric())
        add_violation(check_requirement(requirement, result));
    }
    for (const v1::Finding& finding : result.findings()) {
      if (has_finding_kind(finding.kind()) || has_finding_kind(kAnyKind)) {
        add_violation(
            Violation{Violation::Kind::kFailed, finding.kind() + ": " + finding.message()});
      }
    }
  }
  return violations;
}

}  // namespace pcqa::gates
