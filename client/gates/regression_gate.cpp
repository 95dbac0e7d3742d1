#include "client/gates/regression_gate.h"

#include <absl/strings/numbers.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "client/library/errors.h"

namespace pcqa::gates {
namespace {

constexpr const char* kAllScores = "score";
constexpr const char* kBitsName = "bits";
constexpr const char* kFindingsName = "findings";

struct Tolerance {
  double amount = 0;
  bool is_percentage = false;
};

constexpr Tolerance kDefaultAbsoluteTolerance{0.01, false};  // For scores and decibels.
constexpr Tolerance kDefaultRelativeTolerance{0.1, true};

std::pair<std::string, Tolerance> parse_tolerance(const std::string& text) {
  const std::size_t equals = text.find('=');
  std::string number = text.substr(equals + 1);
  Tolerance tolerance{0, number.ends_with('%')};
  if (tolerance.is_percentage) number.pop_back();
  if (!absl::SimpleAtod(number, &tolerance.amount) || !std::isfinite(tolerance.amount) ||
      tolerance.amount < 0) {
    throw client::InputError("--tolerance takes NAME=DELTA or NAME=PERCENT%, not " + text);
  }
  return {equals == std::string::npos ? kAllScores : text.substr(0, equals), tolerance};
}

bool has_duplicate_keys(const std::vector<StoredResult>& rows) {
  std::set<std::string_view> keys;
  return !std::ranges::all_of(rows,
                              [&](const StoredResult& row) { return keys.insert(row.key).second; });
}

// Rows whose keys are equal even with their paths are numbered in file order.
std::vector<std::string> make_unique_keys(const std::vector<StoredResult>& rows,
                                          bool includes_path) {
  std::map<std::string, int> counts;
  std::vector<std::string> keys;
  for (const StoredResult& row : rows) {
    const std::string key = includes_path ? row.key + row.distorted : row.key;
    keys.push_back(key + '\0' + std::to_string(++counts[key]));
  }
  return keys;
}

class RowComparator {
 public:
  RowComparator(const RegressionOptions& options, const std::vector<StoredResult>& baseline)
      : selected_names_(std::from_range, options.measures) {
    for (const std::string& text : options.tolerances) {
      const auto [name, tolerance] = parse_tolerance(text);
      tolerances_[name] = tolerance;
    }
    check_names(baseline);
  }

  // `row` is null if the results lack it.
  void compare_rows(const StoredResult* row, const StoredResult& baseline) {
    const auto has_selected_value = [&](const analysis::Measure& measure) {
      return is_selected(measure) && baseline.values.contains(measure.name);
    };
    const bool tests_bits = baseline.bits && is_selected({kBitsName});
    const bool tests_findings = is_selected({kFindingsName});
    if (!tests_bits && !tests_findings &&
        std::ranges::none_of(*baseline.measures, has_selected_value))
      return;
    if (row == nullptr) {
      add_error(baseline, "the results have no " + baseline.metric + " row for this baseline row");
      return;
    }
    if (const std::string conflict = find_conflict(*row, baseline); !conflict.empty()) {
      add_error(*row, conflict);
      return;
    }
    for (const analysis::Measure& measure : *baseline.measures) {
      if (!has_selected_value(measure)) continue;
      const auto value = row->values.find(measure.name);
      if (value == row->values.end()) {
        add_error(*row, "the results have no " + measure.name + ", but the baseline has");
      } else if (measure.is_score && row->score_scale != baseline.score_scale) {
        add_error(*row, fmt::format("the score is from {}, but the baseline's is from {}",
                                    row->score_scale, baseline.score_scale));
      } else {
        compare_values(*row, measure, value->second, baseline.values.at(measure.name));
      }
    }
    if (tests_bits && compared_encodes_.insert(row->manifest_row).second)
      compare_bits(*row, baseline);
    if (tests_findings) compare_findings(*row, baseline);
  }

  // For a row of the results whose baseline is absent or has failed.
  void check_unmatched_row(const StoredResult& row) {
    const auto is_tested = [&](const analysis::Measure& measure) { return is_selected(measure); };
    if (!row.error.empty() &&
        (is_selected({kFindingsName}) || std::ranges::any_of(*row.measures, is_tested))) {
      add_error(row, "the job failed: " + row.error);
    } else {
      ++report_.unmatched_count;
    }
  }

  RegressionReport& report() { return report_; }

 private:
  void check_names(const std::vector<StoredResult>& baseline) const {
    std::set<std::string> available{kFindingsName};
    for (const StoredResult& row : baseline) {
      available.insert_range(std::views::keys(row.values));
      if (row.bits) available.insert(kBitsName);
      for (const analysis::Measure& measure : *row.measures) {
        if (measure.is_score && row.values.contains(measure.name)) available.insert(kAllScores);
      }
    }
    std::set<std::string> names = selected_names_;
    names.insert_range(std::views::keys(tolerances_));
    for (const std::string& name : names) {
      if (available.contains(name)) continue;
      throw client::InputError(fmt::format("the baseline has no value named {}; it has {}", name,
                                           fmt::join(available, ", ")));
    }
  }

  bool is_selected(const analysis::Measure& measure) const {
    return selected_names_.empty() || selected_names_.contains(measure.name) ||
           (measure.is_score && selected_names_.contains(kAllScores));
  }

  Tolerance get_tolerance(const analysis::Measure& measure) const {
    if (tolerances_.contains(measure.name)) return tolerances_.at(measure.name);
    if (measure.is_score && tolerances_.contains(kAllScores)) return tolerances_.at(kAllScores);
    return measure.is_score || measure.unit == "dB" ? kDefaultAbsoluteTolerance
                                                    : kDefaultRelativeTolerance;
  }

  // Why the rows cannot be compared, or empty.
  static std::string find_conflict(const StoredResult& row, const StoredResult& baseline) {
    if (!row.error.empty()) return "the job failed: " + row.error;
    // A result omits the parameters that have their default value.
    const auto get_parameter = [](const StoredResult& result, const std::string& name) {
      const auto value = result.parameters.find(name);
      return value == result.parameters.end() ? "its default" : value->second;
    };
    std::set<std::string> names(std::from_range, std::views::keys(row.parameters));
    names.insert_range(std::views::keys(baseline.parameters));
    std::vector<std::string> conflicts;
    for (const std::string& name : names) {
      // These describe how a value was obtained, and do not change the scale.
      if (name == "peak_source" || name.ends_with("_colour_range")) continue;
      // This one is recorded only beside reflectance values, whose absence has its own message.
      if (name == "reflectance_peak" &&
          row.parameters.contains(name) != baseline.parameters.contains(name)) {
        continue;
      }
      const std::string value = get_parameter(row, name);
      const std::string baseline_value = get_parameter(baseline, name);
      if (value == baseline_value) continue;
      conflicts.push_back(
          fmt::format("{} = {}, but {} in the baseline", name, value, baseline_value));
    }
    return conflicts.empty() ? ""
                             : fmt::format("{} used {}", row.metric, fmt::join(conflicts, "; "));
  }

  void compare_values(const StoredResult& row, const analysis::Measure& measure, double value,
                      double baseline) {
    ++report_.compared_count;
    if (value == baseline) return;
    const Tolerance tolerance = get_tolerance(measure);
    const double allowed = tolerance.is_percentage && std::isfinite(baseline)
                               ? std::abs(baseline) * tolerance.amount / 100
                               : tolerance.amount;
    const double loss = measure.is_lower_better() ? value - baseline : baseline - value;
    if (loss <= allowed) return;
    add_violation(Violation::Kind::kFailed, row,
                  fmt::format("{} {} from {:.7g} to {:.7g} (tolerance {}{})", measure.name,
                              value > baseline ? "rose" : "fell", baseline, value, tolerance.amount,
                              tolerance.is_percentage ? "%" : ""));
  }

  void compare_bits(const StoredResult& row, const StoredResult& baseline) {
    if (row.bits && baseline.bits) {
      compare_values(row, {.name = kBitsName, .direction = Direction::kLowerIsBetter}, *row.bits,
                     *baseline.bits);
    } else {
      add_error(row, "the results have no bits, but the baseline has");
    }
  }

  void compare_findings(const StoredResult& row, const StoredResult& baseline) {
    if (selected_names_.contains(kFindingsName)) ++report_.compared_count;
    for (const std::string& kind : row.finding_kinds) {
      if (!baseline.finding_kinds.contains(kind)) {
        add_violation(Violation::Kind::kFailed, row, "the finding " + kind + " is new");
      }
    }
  }

  void add_error(const StoredResult& row, const std::string& message) {
    add_violation(Violation::Kind::kUntestable, row, message);
  }

  void add_violation(Violation::Kind kind, const StoredResult& row, const std::string& message) {
    report_.violations.push_back(
        {kind,
         row.distorted + (row.frame.empty() ? "" : " (frame " + row.frame + ")") + ": " + message});
  }

  std::set<std::string> selected_names_;
  std::map<std::string, Tolerance> tolerances_;
  std::set<std::string> compared_encodes_;
  RegressionReport report_;
};

}  // namespace

RegressionReport find_regressions(const std::vector<StoredResult>& results,
                                  const std::vector<StoredResult>& baseline,
                                  const RegressionOptions& options) {
  RowComparator comparator(options, baseline);
  const bool includes_path = has_duplicate_keys(results) || has_duplicate_keys(baseline);
  std::map<std::string, const StoredResult*> unmatched;
  for (const auto& [key, row] :
       std::views::zip(make_unique_keys(results, includes_path), results)) {
    unmatched[key] = &row;
  }
  for (const auto& [key, row] :
       std::views::zip(make_unique_keys(baseline, includes_path), baseline)) {
    if (!row.error.empty()) continue;
    const auto match = unmatched.extract(key);
    comparator.compare_rows(match ? match.mapped() : nullptr, row);
  }
  for (const auto& [key, row] : unmatched) comparator.check_unmatched_row(*row);
  RegressionReport& report = comparator.report();
  if (report.compared_count == 0 && report.violations.empty()) {
    report.violations.push_back(
        {Violation::Kind::kUntestable, "the baseline has no value to compare"});
  }
  return std::move(report);
}

}  // namespace pcqa::gates
