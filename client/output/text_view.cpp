#include "client/output/text_view.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <vector>

#include "client/output/metric_catalog.h"
#include "client/output/terminal.h"
#include "client/output/text_layout.h"

namespace pcqa::output {
namespace {

constexpr std::size_t kMaxCostsForPair = 5;
constexpr std::size_t kMaxCostsInList = 3;
constexpr std::size_t kCloudsPerGrid = 6;
// A smaller cost would be shown as 0.00.
constexpr double kMinCost = 0.005;

struct Grade {
  const char* label;
  const char* meaning;
};

// The five grades of quality and of impairment in viewing tests (ITU-R BT.500).
const Grade& get_grade(double score) {
  static constexpr std::array<Grade, 5> kGrades{{
      {"bad", "the damage is very annoying"},
      {"poor", "the damage is annoying"},
      {"fair", "the damage is slightly annoying"},
      {"good", "the damage is visible, but not annoying"},
      {"excellent", "little or no visible difference"},
  }};
  return kGrades.at(std::clamp(std::lround(score), 1L, 5L) - 1);
}

struct Cost {
  double contribution;
  std::string name;
  std::string meaning;
};

// The sum of the predictors' contributions for each attribute, and then each adjustment.
std::vector<Cost> list_total_costs(const v1::MetricResult& result) {
  using Description = v1::PredictorDescription;
  static const std::map<int, std::string> kAttributeNames = {
      {Description::ATTRIBUTE_GEOMETRY, "geometry"},
      {Description::ATTRIBUTE_COLOUR, "colour"},
      {Description::ATTRIBUTE_REFLECTANCE, "reflectance"},
      {Description::ATTRIBUTE_GEOMETRY_AND_COLOUR, "geometry and colour"}};
  std::map<int, double> totals;
  for (const v1::Predictor& predictor : result.predictors()) {
    totals[predictor.attribute()] += predictor.contribution();
  }
  std::vector<Cost> costs;
  for (const auto& [attribute, name] : kAttributeNames) {
    if (totals.contains(attribute)) costs.push_back({totals[attribute], name, ""});
  }
  for (const v1::Adjustment& adjustment : result.adjustments()) {
    costs.push_back({adjustment.contribution(), adjustment.name(), "set by a rule, not the model"});
  }
  return costs;
}

std::string format_contribution(double contribution) {
  return std::abs(contribution) < kMinCost ? "0.00" : fmt::format("{:+.2f}", contribution);
}

std::string format_costs(const std::string& heading, const std::vector<Cost>& costs) {
  Grid grid;
  for (const Cost& cost : costs) {
    grid.push_back({format_contribution(cost.contribution), cost.name, cost.meaning});
  }
  return grid.empty() ? "" : "\n" + format_bold(heading) + "\n" + format_grid(grid, "rll");
}

// The `count` predictors with the largest costs, in descending order.
std::vector<Cost> find_largest_costs(const v1::MetricResult& result, std::size_t count) {
  std::vector<Cost> costs;
  for (const v1::Predictor& predictor : result.predictors()) {
    costs.push_back({predictor.contribution(), predictor.name(), predictor.meaning()});
  }
  std::ranges::stable_sort(costs, {}, &Cost::contribution);
  costs.resize(std::min(count, costs.size()));
  std::erase_if(costs, [](const Cost& cost) { return cost.contribution > -kMinCost; });
  return costs;
}

std::string format_value(double value) { return fmt::format("{:#.5g}", value); }

std::string format_value_with_unit(const v1::Predictor& predictor) {
  return format_value(predictor.value()) + (predictor.unit().empty() ? "" : " " + predictor.unit());
}

// Empty where the interval is not calibrated.
std::string format_interval(const v1::MetricResult& result) {
  if (!result.has_low()) return "";
  return fmt::format("{:.1f} to {:.1f}", result.low(), result.high());
}

std::string format_cloud(const std::string& name, const v1::CloudCounts& counts) {
  std::string text = name + " (" + format_thousands(counts.points()) + " points";
  if (counts.duplicates() > 0) {
    text += ", " + format_thousands(counts.duplicates()) + " merged as duplicates";
  }
  if (counts.dropped() > 0) {
    text += ", " + format_thousands(counts.dropped()) + " more dropped as not finite";
  }
  return text + ")";
}

// "pointpca2, model pointpca2-v1, k=81"
std::string format_method(const v1::MetricResult& result) {
  std::string text = result.metric();
  if (!result.model().empty()) text += ", model " + result.model();
  if (!result.parameters().empty()) text += ", " + format_parameter_list(result.parameters());
  if (!result.device().empty() && result.device() != "cpu") text += ", on " + result.device();
  return text;
}

std::string format_summary(const v1::Answer& answer, const v1::MetricResult& result,
                           bool name_clouds) {
  const std::string headline =
      result.has_score()
          ? fmt::format("{:.2f} out of 5, {}: {}", result.score(), get_grade(result.score()).label,
                        get_grade(result.score()).meaning)
          : escape_control_characters(result.metric());
  Grid fields;
  if (result.has_error()) fields.push_back({"failed", result.error()});
  for (const v1::Predictor& predictor : result.predictors()) {
    if (predictor.primary())
      fields.push_back({predictor.name(), format_value_with_unit(predictor)});
  }
  if (const std::string interval = format_interval(result); !interval.empty()) {
    fields.push_back({"interval", interval + " (holds viewers' mean opinion 9 times in 10)"});
  } else if (result.has_score()) {
    fields.push_back({"interval", "unknown: no viewing test covers such a case"});
  }
  if (!result.no_score_reason().empty()) fields.push_back({"no score", result.no_score_reason()});
  for (const v1::Finding& finding : result.findings()) {
    fields.push_back({"finding", finding.message()});
  }
  if (name_clouds) {
    fields.push_back({"distorted", format_cloud(answer.distorted(), answer.distorted_counts())});
    fields.push_back({"reference", format_cloud(answer.reference(), answer.reference_counts())});
  }
  fields.push_back({"metric", format_method(result)});
  std::string text = format_bold(headline) + "\n" + format_grid(fields, "ll");

  if (!result.has_score()) return text;
  return text + format_costs("Effect on the score", list_total_costs(result)) +
         format_costs("What cost most", find_largest_costs(result, kMaxCostsForPair));
}

std::string format_predictor_table(const v1::MetricResult& result) {
  if (result.predictors().empty()) return "";
  const bool scored = result.has_score();
  Grid grid{{"name", "value", "meaning"}};
  if (scored) grid[0].insert(grid[0].begin() + 2, "effect");
  for (const v1::Predictor& predictor : result.predictors()) {
    auto& row = grid.emplace_back(std::vector{predictor.name(), format_value(predictor.value())});
    if (scored) row.push_back(fmt::format("{:+.3f}", predictor.contribution()));
    row.push_back(predictor.meaning());
  }
  return "\n" + format_bold("Predictors of " + escape_control_characters(result.metric())) + "\n" +
         format_grid(grid, scored ? "lrrl" : "lrl");
}

// Pads `name` to the width of the metric column.
std::string pad_metric_name(const std::string& name, const v1::Answer& answer) {
  std::size_t width = 0;
  for (const v1::MetricResult& result : answer.results())
    width = std::max(width, result.metric().size());
  return fmt::format("{:<{}}", name, width);
}

std::string format_list_line(std::string_view number, std::string_view score,
                             std::string_view interval, std::string_view label,
                             std::string_view metric, std::string_view rest) {
  return fmt::format("{:>3}  {:>5}  {:<10}  {:<9}  {:<9}  {}\n", number, score, interval, label,
                     metric, rest);
}

std::string join_costs(const std::vector<Cost>& costs) {
  std::string text;
  for (const Cost& cost : costs) {
    text += (text.empty() ? "" : ", ") + cost.name + " " + format_contribution(cost.contribution);
  }
  return text;
}

// The lines below a result's line in a list.
std::string format_list_details(const v1::MetricResult& result, AnswerSeries series) {
  Grid lines;
  const auto add_line = [&](const char* label, const std::string& text) {
    if (!text.empty()) lines.push_back({std::string(8, ' '), label, text});
  };
  add_line("failed:", result.error());
  for (const v1::Finding& finding : result.findings()) add_line("finding:", finding.message());
  std::string values;
  for (const v1::Predictor& predictor : result.predictors()) {
    if (!predictor.primary()) continue;
    values +=
        (values.empty() ? "" : ", ") + predictor.name() + " " + format_value(predictor.value());
  }
  add_line("values:", values);
  if (series == AnswerSeries::kSequence) {
    add_line("no score:", result.no_score_reason());
  } else if (result.has_score()) {
    add_line("effect:", join_costs(list_total_costs(result)));
    add_line("cost most:", join_costs(find_largest_costs(result, kMaxCostsInList)));
  }
  return format_grid(lines, "lll");
}

// A metric may fail on some clouds of a ladder, and an attribute may be absent from some.
const v1::MetricResult& find_most_complete_result(std::span<const v1::Answer> ladder, int metric) {
  const auto count_predictors = [&](const v1::Answer& answer) {
    return answer.results(metric).predictors_size();
  };
  return std::ranges::max_element(ladder, {}, count_predictors)->results(metric);
}

// The values of one metric's predictors, for the clouds from ladder[first] on that fit in a line.
Grid make_comparison_grid(std::span<const v1::Answer> ladder, int metric, std::size_t first) {
  Grid grid{{""}};
  for (const v1::Predictor& predictor : find_most_complete_result(ladder, metric).predictors()) {
    grid.push_back({predictor.name()});
  }
  for (std::size_t i = first; i < std::min(first + kCloudsPerGrid, ladder.size()); ++i) {
    grid[0].push_back(fmt::format("#{}", i + 1));
    for (auto& row : std::span(grid).subspan(1)) {
      const v1::Predictor* predictor = find_predictor(ladder[i].results(metric), row[0]);
      row.push_back(predictor == nullptr ? "-" : format_value(predictor->value()));
    }
  }
  return grid;
}

}  // namespace

std::string format_pair(const v1::Answer& answer) {
  std::string text;
  for (const v1::MetricResult& result : answer.results()) {
    text +=
        (text.empty() ? "" : "\n") + format_summary(answer, result, /*name_clouds=*/text.empty());
  }
  for (const v1::MetricResult& result : answer.results()) text += format_predictor_table(result);
  return text;
}

std::string format_list_heading(const v1::Answer& first, AnswerSeries series) {
  const std::string distorted =
      series == AnswerSeries::kLadder
          ? "distorted, against " + escape_control_characters(first.reference())
          : "frame";
  return format_bold(format_list_line("#", "score", "9 in 10", "quality",
                                      pad_metric_name("metric", first), distorted));
}

std::string format_list_entry(const v1::Answer& answer, AnswerSeries series, std::size_t number) {
  std::string text;
  for (const v1::MetricResult& result : answer.results()) {
    const bool scored = result.has_score();
    text += format_list_line(std::to_string(number),
                             scored ? fmt::format("{:.2f}", result.score()) : "-",
                             format_interval(result), scored ? get_grade(result.score()).label : "",
                             pad_metric_name(escape_control_characters(result.metric()), answer),
                             escape_control_characters(answer.distorted()));
    text += format_list_details(result, series);
  }
  return text;
}

std::string format_resolvable_difference(const v1::MetricResult& result) {
  if (!result.has_resolvable_difference()) return "";
  return fmt::format(
      "Viewers agree 9 times in 10 on the order of {} scores that differ by {:.2f} or more.\n",
      escape_control_characters(result.metric()), result.resolvable_difference());
}

std::string format_ladder_ending(std::span<const v1::Answer> ladder) {
  std::string text;
  for (int metric = 0; metric < ladder.front().results_size(); ++metric) {
    text += format_resolvable_difference(find_most_complete_result(ladder, metric));
  }
  if (!text.empty()) text.insert(0, "\n");
  for (int metric = 0; metric < ladder.front().results_size(); ++metric) {
    const v1::MetricResult& result = find_most_complete_result(ladder, metric);
    if (result.predictors().empty()) continue;
    text += "\n" +
            format_bold("Predictors of " + escape_control_characters(format_method(result))) + "\n";
    if (!result.no_score_reason().empty()) {
      text += format_grid({{"no score:", result.no_score_reason()}}, "ll");
    }
    for (std::size_t first = 0; first < ladder.size(); first += kCloudsPerGrid) {
      text += (first > 0 ? "\n" : "") + format_grid(make_comparison_grid(ladder, metric, first),
                                                    std::string("l").append(kCloudsPerGrid, 'r'));
    }
  }
  return text;
}

}  // namespace pcqa::output
