#include "client/report/target.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "client/csv/reader.h"
#include "client/report/curve.h"

namespace pcqa::report {
namespace {

// A plain table cannot say which of its columns is a score, but a score rises from 1 to 5.
bool resembles_score(const Results& results, const Measure& measure) {
  if (measure.is_described || measure.is_lower_better()) return false;
  return std::ranges::none_of(results.contents, [&](const Content& content) {
    return std::ranges::any_of(
        content.encodes | std::views::values | std::views::join, [&](const Encode& encode) {
          return encode.get_mean(measure) < 1 || encode.get_mean(measure) > 5;
        });
  });
}

const Measure& find_target_measure(const Results& results, const std::string& name) {
  const auto match = std::ranges::find_if(results.measures, [&](const Measure& measure) {
    return name.empty() ? measure.is_score
                        : csv::normalize_name(measure.name) == csv::normalize_name(name);
  });
  if (match != results.measures.end()) return *match;
  const auto is_candidate = [&](const Measure& measure) {
    return resembles_score(results, measure);
  };
  if (name.empty() && std::ranges::count_if(results.measures, is_candidate) == 1) {
    return *std::ranges::find_if(results.measures, is_candidate);
  }
  throw std::invalid_argument(
      fmt::format("--target: the results have no {}; write MEASURE=VALUE with one of: {}",
                  name.empty() ? "score" : fmt::format("measure \"{}\"", name),
                  fmt::join(results.measures | std::views::transform(&Measure::name), ", ")));
}

TargetSearch parse_target(const Results& results, const std::string& target) {
  const std::size_t equals = target.find('=');
  const bool has_name = equals != std::string::npos;
  std::string name = has_name ? target.substr(0, equals) : "";
  const char relation = name.ends_with('>') || name.ends_with('<') ? name.back() : '=';
  if (relation != '=') name.pop_back();
  const auto quality = csv::parse_number(csv::trim(target.substr(has_name ? equals + 1 : 0)),
                                         csv::DecimalMark::kPoint);
  if (!quality || !std::isfinite(*quality)) {
    throw std::invalid_argument(
        fmt::format("--target takes a score or MEASURE=VALUE, not \"{}\"", target));
  }
  const Measure& measure = find_target_measure(results, name);
  if (relation == (measure.is_lower_better() ? '>' : '<')) {
    throw std::invalid_argument(fmt::format("--target {}: {} values of {} are better", target,
                                            relation == '>' ? "lower" : "higher", measure.name));
  }
  if (measure.is_score && (*quality < 1 || *quality > 5)) {
    throw std::invalid_argument(fmt::format("--target {}: scores run from 1 to 5", target));
  }
  return {&measure, *quality, {}};
}

void append_remark(TargetRow& row, const std::string& remark) {
  row.remark += (row.remark.empty() ? "" : "; ") + remark;
}

TargetRow search_curve(const Content& content, std::size_t codec, const TargetSearch& search,
                       std::set<Settings>& settings) {
  const Measure& measure = *search.measure;
  TargetRow row{codec};
  // The encodes that improve on every cheaper one.
  std::vector<analysis::RatePoint> pareto_front;
  std::size_t omitted_count = 0;
  for (const Encode& encode : content.encodes.at(codec)) {
    const analysis::RatePoint point{content.get_rate(encode), encode.get_mean(measure)};
    if (!(point.rate > 0) || std::isnan(point.quality)) {
      ++omitted_count;
      continue;
    }
    settings.insert(merge_frame_settings(encode, measure));
    if (encode.frame_count > 0)
      settings.insert(Settings{{"frames", std::to_string(encode.frame_count)}});
    if (!pareto_front.empty()) {
      if (measure.get_sign() * (point.quality - pareto_front.back().quality) <= 0) continue;
      if (point.rate == pareto_front.back().rate && std::isfinite(point.quality)) {
        pareto_front.pop_back();
      }
    }
    if (std::isfinite(point.quality)) pareto_front.push_back(point);
    if (row.is_reached) continue;
    row.encode = &encode;
    row.is_reached = measure.get_sign() * (point.quality - search.quality) >= 0;
  }
  if (pareto_front.size() >= 2) {
    row.interpolated_rate =
        analysis::interpolate_rate(pareto_front, search.quality, measure.direction).value_or(NAN);
  }
  if (row.encode && !row.is_reached) append_remark(row, "not reached; its best is shown");
  if (row.encode && row.encode->measurements[measure.index].omits_lossless_frames) {
    append_remark(row, "its mean leaves out lossless frames");
  }
  if (omitted_count > 0) {
    append_remark(row, fmt::format("{} of its encodes lack a mean or a rate", omitted_count));
  }
  return row;
}

}  // namespace

TargetSearch find_cheapest_encodes(const Results& results, const std::string& target) {
  TargetSearch search = parse_target(results, target);
  if (!results.has_rates) {
    throw std::invalid_argument(
        "--target needs rates: give the manifest a \"bits\" or \"bitstream\" column");
  }
  for (const Content& content : results.contents) {
    std::set<Settings> settings;
    std::vector<TargetRow> rows;
    for (const auto& [codec, encodes] : content.encodes) {
      rows.push_back(search_curve(content, codec, search, settings));
    }
    std::ranges::stable_sort(rows, {}, [&](const TargetRow& row) {
      return row.is_reached ? content.get_rate(*row.encode) : INFINITY;
    });
    if (const std::string conflict = describe_conflict(settings); !conflict.empty()) {
      for (TargetRow& row : rows) {
        row.interpolated_rate = NAN;
        append_remark(row, "the encodes mix " + conflict);
      }
    } else if (rows.size() > 1 && rows.front().is_reached) {
      append_remark(rows.front(), "cheapest");
    }
    search.rows.push_back(std::move(rows));
  }
  return search;
}

double convert_to_megabits_per_second(double rate, const Content& content, const Encode& encode) {
  if (encode.frame_count == 0) return NAN;
  const double bits = encode.rates[kTotalBits].bits * rate / content.get_rate(encode);
  return bits / encode.frame_count * encode.frames_per_second / 1e6;
}

}  // namespace pcqa::report
