#include "client/batch/sequence_summary.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "client/analysis/temporal_pooling.h"
#include "client/library/cloud_source.h"
#include "client/output/json.h"
#include "client/output/metric_catalog.h"
#include "client/output/terminal.h"
#include "client/output/text_layout.h"

namespace pcqa::batch {
namespace {

constexpr std::size_t kMaxListedFrames = 10;

std::optional<double> find_value(const v1::MetricResult& result, const analysis::Measure& measure) {
  if (measure.is_score) return result.has_score() ? std::optional(result.score()) : std::nullopt;
  const v1::Predictor* predictor = output::find_predictor(result, measure.name);
  return predictor == nullptr ? std::nullopt : std::optional(predictor->value());
}

std::string join_frames(const std::vector<std::string>& frames) {
  const auto count = static_cast<std::ptrdiff_t>(std::min(frames.size(), kMaxListedFrames));
  return absl::StrJoin(frames.begin(), frames.begin() + count, ", ") +
         (count < std::ssize(frames) ? ", ..." : "");
}

std::string format_statistic(double value) {
  return std::abs(value) >= 1 ? fmt::format("{:.3f}", value) : fmt::format("{:#.4g}", value);
}

}  // namespace

SequenceSummary::SequenceSummary(const std::string& reference, const std::string& distorted,
                                 const v1::DescribeResponse& server,
                                 const v1::ScoreOptions& options)
    : reference_(client::escape_invalid_utf8(reference)),
      distorted_(client::escape_invalid_utf8(distorted)) {
  for (const std::string& name : options.metrics()) {
    const v1::MetricDescription* metric = output::find_metric(server, name);
    if (metric == nullptr) continue;
    if (metric->perceptual()) series_.push_back({name, output::make_score_measure(*metric)});
    for (const v1::PredictorDescription& predictor : metric->predictors()) {
      // The JSON summary has every PSNR, primary or not.
      if (predictor.primary() || predictor.unit() == "dB") {
        series_.push_back({name, output::make_measure(predictor), predictor.primary()});
      }
    }
  }
}

void SequenceSummary::add_frame(const Job& job, const v1::Answer& answer) {
  frames_.push_back(job.frame);
  if (answer.has_error()) failed_frames_[""].push_back(job.frame);
  for (const v1::MetricResult& result : answer.results()) {
    if (result.has_error()) failed_frames_[result.metric()].push_back(job.frame);
    for (const v1::Finding& finding : result.findings()) {
      std::vector<std::string>& frames = finding_frames_[finding.kind()];
      if (frames.empty() || frames.back() != job.frame) frames.push_back(job.frame);
    }
    for (MeasureSeries& series : series_) {
      if (series.metric != result.metric()) continue;
      if (const auto value = find_value(result, series.measure)) {
        series.values.push_back(*value);
        series.models.insert(result.model());
      }
    }
  }
}

std::string SequenceSummary::format_failure(const std::string& metric) const {
  const std::vector<std::string>& frames = failed_frames_.at(metric);
  return fmt::format("{}: no mean{}, because {} of {} frames failed: {}", distorted_,
                     metric.empty() ? "" : " of " + metric, frames.size(), frames_.size(),
                     join_frames(frames));
}

std::string SequenceSummary::get_pooling_error(const MeasureSeries& series) const {
  for (const std::string& metric : {std::string(), series.metric}) {
    if (failed_frames_.contains(metric)) return format_failure(metric);
  }
  if (series.values.empty() ||
      (series.values.size() == frames_.size() && series.models.size() == 1))
    return "";
  if (series.models.size() > 1 || series.measure.attribute == Attribute::kColour) {
    return distorted_ +
           ": no mean, because only some frames have colour; --geometry-only scores them all alike";
  }
  return fmt::format("{}: no mean of {}, because only {} of {} frames have a value", distorted_,
                     series.measure.name, series.values.size(), frames_.size());
}

std::vector<std::string> SequenceSummary::list_pooling_errors() const {
  std::vector<std::string> errors;
  for (const MeasureSeries& series : series_) {
    std::string error = series.is_primary ? get_pooling_error(series) : "";
    if (!error.empty() && !std::ranges::contains(errors, error)) errors.push_back(std::move(error));
  }
  return errors;
}

auto SequenceSummary::list_poolable_series() const -> std::vector<const MeasureSeries*> {
  std::vector<const MeasureSeries*> poolable;
  for (const MeasureSeries& series : series_) {
    if (!series.values.empty() && get_pooling_error(series).empty()) poolable.push_back(&series);
  }
  return poolable;
}

// The primary measures of one direction, with the statistics of their worse end.
std::string SequenceSummary::format_table(Direction direction) const {
  const bool is_lower_better = direction == Direction::kLowerIsBetter;
  output::Grid grid = {{"", "mean", "harmonic mean", is_lower_better ? "maximum" : "minimum",
                        is_lower_better ? "95th percentile" : "5th percentile", "worst frame"}};
  for (const MeasureSeries* series : list_poolable_series()) {
    if (!series->is_primary || series->measure.is_lower_better() != is_lower_better) continue;
    const analysis::FrameStatistics pooled = analysis::pool_frames(series->values, direction);
    grid.push_back({series->measure.name, format_statistic(pooled.mean),
                    format_statistic(pooled.harmonic_mean),
                    format_statistic(is_lower_better ? pooled.maximum : pooled.minimum),
                    format_statistic(is_lower_better ? pooled.percentile_95 : pooled.percentile_5),
                    frames_[pooled.worst_index]});
  }
  return grid.size() > 1 ? output::format_grid(grid, "lrrrrl") : "";
}

std::string SequenceSummary::format_notes() const {
  output::Grid notes;
  for (const MeasureSeries* series : list_poolable_series()) {
    const std::size_t count = analysis::pool_frames(series->values).lossless_count;
    if (!series->is_primary || count == 0 || count == frames_.size()) continue;
    notes.push_back({"note:", fmt::format("the mean of {} leaves out the lossless frames, {} of {}",
                                          series->measure.name, count, frames_.size())});
  }
  for (const auto& [kind, frames] : finding_frames_) {
    notes.push_back({"finding:", fmt::format("{} in {} of {} frames: {}", kind, frames.size(),
                                             frames_.size(), join_frames(frames))});
  }
  return output::format_grid(notes, "ll");
}

std::string SequenceSummary::format_text() const {
  const std::string tables =
      format_table(Direction::kHigherIsBetter) + format_table(Direction::kLowerIsBetter);
  if (tables.empty()) return "";
  return fmt::format("\n{}, over {} frame{}:\n{}{}", output::escape_control_characters(distorted_),
                     frames_.size(), frames_.size() == 1 ? "" : "s", tables, format_notes());
}

std::string SequenceSummary::format_json() const {
  using output::make_json_number;
  output::Json entries = output::Json::array();
  for (const MeasureSeries* series : list_poolable_series()) {
    const analysis::Measure& measure = series->measure;
    const analysis::FrameStatistics pooled =
        analysis::pool_frames(series->values, measure.direction);
    output::Json entry = {{"metric", series->metric},
                          {"name", measure.is_score ? "score" : measure.name},
                          {"mean", make_json_number(pooled.mean)},
                          {"harmonic_mean", make_json_number(pooled.harmonic_mean)},
                          {"minimum", make_json_number(pooled.minimum)},
                          {"percentile_5", make_json_number(pooled.percentile_5)},
                          {"worst_frame", frames_[pooled.worst_index]}};
    if (measure.is_lower_better()) {
      entry["maximum"] = make_json_number(pooled.maximum);
      entry["percentile_95"] = make_json_number(pooled.percentile_95);
    }
    if (pooled.lossless_count > 0) entry["lossless_frames"] = pooled.lossless_count;
    entries.push_back(std::move(entry));
  }
  if (entries.empty()) return "";
  output::Json findings = output::Json::array();
  for (const auto& [kind, frames] : finding_frames_) {
    findings.push_back(
        {{"kind", kind},
         {"message", fmt::format("in {} of {} frames", frames.size(), frames_.size())},
         {"frames", frames}});
  }
  return output::format_json_line({{"reference", reference_},
                                   {"distorted", distorted_},
                                   {"frames", frames_.size()},
                                   {"summary", entries},
                                   {"findings", findings}});
}

}  // namespace pcqa::batch
