#include "client/analysis/results_schema.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <ranges>
#include <stdexcept>

#include "client/csv/number.h"

namespace pcqa::analysis {
namespace {

// Indexed by Direction and by Attribute.
constexpr std::array<std::string_view, 3> kDirectionNames = {"unordered", "higher", "lower"};
constexpr std::array<std::string_view, 4> kAttributeNames = {"geometry", "colour", "reflectance",
                                                             "geometry and colour"};
constexpr std::string_view kFieldSeparator = ", ";

Measure parse_measure(const std::string& name, std::string_view description) {
  const auto throw_malformed = [&] {
    throw std::invalid_argument(
        std::format("the measures column has a malformed item for \"{}\"", name));
  };
  const auto read_field = [&] {
    const std::size_t end = description.find(kFieldSeparator);
    if (end == std::string_view::npos) throw_malformed();
    return std::exchange(description, description.substr(end + kFieldSeparator.size()))
        .substr(0, end);
  };
  const auto read_enumerator = [&](std::span<const std::string_view> names) {
    const auto match = std::ranges::find(names, read_field());
    if (match == names.end()) throw_malformed();
    return match - names.begin();
  };
  Measure measure{name};
  measure.direction = static_cast<Direction>(read_enumerator(kDirectionNames));
  measure.attribute = static_cast<Attribute>(read_enumerator(kAttributeNames));
  measure.perfect_value = csv::parse_number(read_field(), csv::DecimalMark::kPoint);
  measure.unit = read_field();
  measure.label = description;
  return measure;
}

std::vector<Measure> list_format1_measures(const std::string& metric) {
  Measure score{.name = metric, .label = metric, .perfect_value = 5, .is_score = true};
  if (metric == "pointpca2") score.label = "PointPCA2";
  if (metric == "pointpca") score.label = "PointPCA";
  std::vector<Measure> measures{score};
  measures.append_range(list_format1_predictors());
  return measures;
}

}  // namespace

std::vector<std::pair<std::string, std::string>> parse_list(std::string_view cell) {
  std::vector<std::pair<std::string, std::string>> items;
  for (const auto range : std::views::split(cell, std::string_view(column::kListSeparator))) {
    const std::string_view item(range);
    const std::size_t colon = item.find(": ");
    if (colon != std::string_view::npos) {
      items.emplace_back(item.substr(0, colon), item.substr(colon + 2));
    }
  }
  return items;
}

std::string format_measures(std::span<const Measure> measures) {
  std::string cell;
  for (const Measure& measure : measures) {
    if (!cell.empty()) cell += column::kListSeparator;
    cell += std::format("{}: {}, {}, {}, {}, {}", measure.is_score ? column::kScore : measure.name,
                        kDirectionNames.at(std::to_underlying(measure.direction)),
                        kAttributeNames.at(std::to_underlying(measure.attribute)),
                        csv::format_number(measure.perfect_value.value_or(NAN)), measure.unit,
                        measure.label);
  }
  return cell;
}

std::vector<Measure> parse_measures(std::string_view cell, const std::string& metric) {
  if (cell.empty()) return list_format1_measures(metric);
  std::vector<Measure> measures;
  for (const auto& [name, description] : parse_list(cell)) {
    const bool is_score = name == column::kScore;
    measures.push_back(parse_measure(is_score ? metric : name, description));
    measures.back().is_score = is_score;
  }
  return measures;
}

const std::vector<Measure>& list_format1_predictors() {
  const auto describe_psnr = [](const char* name, const char* label, Attribute attribute) {
    return Measure{name, label, "dB", Direction::kHigherIsBetter, attribute, INFINITY};
  };
  static const std::vector<Measure> kPredictors = {
      describe_psnr("d1_psnr", "D1 PSNR", Attribute::kGeometry),
      describe_psnr("d2_psnr", "D2 PSNR", Attribute::kGeometry),
      describe_psnr("y_psnr", "Y PSNR", Attribute::kColour),
      describe_psnr("cb_psnr", "Cb PSNR", Attribute::kColour),
      describe_psnr("cr_psnr", "Cr PSNR", Attribute::kColour)};
  return kPredictors;
}

}  // namespace pcqa::analysis
