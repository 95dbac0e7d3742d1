#include "client/batch/results_layout.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "client/analysis/results_schema.h"
#include "client/batch/frame_brightness.h"
#include "client/csv/reader.h"
#include "client/csv/writer.h"
#include "client/output/metric_catalog.h"

namespace pcqa::batch {
namespace {

using namespace analysis::column;

// The item of `finding_messages` that says why a perceptual metric gave no score.
constexpr std::string_view kNoScoreItem = "no_score";

std::string format_messages(const v1::MetricResult& result) {
  std::vector<std::string> items;
  for (const v1::Finding& finding : result.findings()) {
    items.push_back(finding.kind() + ": " + finding.message());
  }
  if (!result.no_score_reason().empty())
    items.push_back(std::string(kNoScoreItem) + ": " + result.no_score_reason());
  return absl::StrJoin(items, kListSeparator);
}

std::string format_optional(std::optional<double> value) {
  return csv::format_number(value.value_or(NAN));
}

}  // namespace

ResultsLayout::ResultsLayout(const Manifest& manifest, std::string manifest_name,
                             const v1::ScoreOptions& options, const v1::DescribeResponse& server)
    : manifest_(manifest),
      manifest_name_(std::move(manifest_name)),
      answers_({options.metrics().begin(), options.metrics().end()}),
      result_columns_{
          kMetric,      kModel,         kScore,           kLow,          kHigh,
          kFindings,    kError,         kReferencePoints, kMessages,     kParameters,
          kModelDigest, kServerVersion, kLumaOffset,      kRulesVersion, kResolvableDifference} {
  const std::size_t leading_column_count = answers_.header().size();
  v1::Answer all_predictors;
  for (const v1::MetricDescription& metric : server.metrics()) {
    const bool chosen = std::ranges::contains(options.metrics(), metric.name());
    measures_by_metric_[metric.name()] = analysis::format_measures(output::list_measures(metric));
    for (const v1::PredictorDescription& predictor : metric.predictors()) {
      result_columns_.insert(predictor.name());
      if (chosen) all_predictors.add_results()->add_predictors()->set_name(predictor.name());
    }
  }
  answers_.add_columns(all_predictors);

  columns_ = answers_.header();
  predictor_columns_.assign_range(std::span(columns_).subspan(leading_column_count));
  columns_.insert(columns_.begin() + leading_column_count,
                  {kContent, kFrame, kFrameCount, kBits, kGeometryBits, kAttributeBits,
                   kReferencePoints, kLumaOffset});
  columns_.insert(columns_.end(), {kMessages, kParameters, kMeasures, kResolvableDifference,
                                   kModelDigest, kRulesVersion, kServerVersion, kManifest,
                                   kManifestRow, kManifestRows, kFingerprint, kVersion});

  // The user's "score" may be an opinion score, and their "d1_psnr" another program's.
  std::set<std::string> used_names;
  for (const std::string& name : columns_) used_names.insert(csv::normalize_name(name));
  for (const std::string& name : result_columns_) used_names.insert(csv::normalize_name(name));
  for (std::string name : manifest.passthrough) {
    while (!used_names.insert(csv::normalize_name(name)).second) name.insert(0, kPassthroughPrefix);
    passthrough_columns_.push_back(name);
  }
  columns_.insert_range(columns_.begin() + leading_column_count, passthrough_columns_);
}

bool ResultsLayout::has_column(const std::string& name) const {
  return std::ranges::any_of(columns_, [&](const std::string& column) {
    return csv::normalize_name(column) == csv::normalize_name(name);
  });
}

std::vector<ResultCells> ResultsLayout::extract_cells(const v1::Answer& answer) const {
  std::vector<ResultCells> metric_cells;
  for (const output::AnswerTable::Row& row : answers_.make_rows(answer)) {
    ResultCells cells;
    for (std::size_t i = 0; i < row.size(); ++i) cells[answers_.header()[i]] = row[i];
    if (!answer.has_error()) {
      const v1::MetricResult& result = answer.results(static_cast<int>(metric_cells.size()));
      cells[kReferencePoints] = std::to_string(answer.reference_counts().points());
      if (const auto brightness = get_frame_brightness(answer)) {
        cells[kLumaOffset] = csv::format_number(brightness->luma_offset);
      }
      cells[kMessages] = format_messages(result);
      cells[kParameters] = output::format_parameters_cell(result);
      cells[kModelDigest] = result.model_digest();
      if (result.has_resolvable_difference()) {
        cells[kResolvableDifference] = csv::format_number(result.resolvable_difference());
      }
      if (result.has_rules_version()) cells[kRulesVersion] = std::to_string(result.rules_version());
      cells[kServerVersion] = result.server_version();
    }
    std::erase_if(cells,
                  [&](auto& cell) { return cell.second.empty() || !is_result_column(cell.first); });
    metric_cells.push_back(std::move(cells));
  }
  return metric_cells;
}

std::string ResultsLayout::format_header() const {
  csv::RowWriter writer;
  for (const std::string& column : columns_) writer.add_text(column);
  return writer.finish_row();
}

std::string ResultsLayout::format_row(const Job& job, const ResultCells& cells,
                                      const std::string& fingerprint) const {
  const ManifestRow& source = manifest_.rows[job.source_index];
  ResultCells job_cells = {
      {kStimulus, source.stimulus.empty()
                      ? std::filesystem::path(job.distorted.name).filename().string()
                      : source.stimulus},
      {kReference, job.reference.name},
      {kDistorted, job.distorted.name},
      {kContent, source.content},
      {kFrame, job.frame},
      {kFrameCount, std::to_string(source.frame_count)},
      {kBits, format_optional(source.bits)},
      {kGeometryBits, format_optional(source.geometry_bits)},
      {kAttributeBits, format_optional(source.attribute_bits)},
      {kManifest, manifest_name_},
      {kManifestRow, std::to_string(job.source_index + 1)},
      {kManifestRows, std::to_string(manifest_.rows.size())},
      {kFingerprint, fingerprint},
      {kVersion, std::to_string(kCurrentVersion)}};
  for (std::size_t i = 0; i < passthrough_columns_.size(); ++i)
    job_cells[passthrough_columns_[i]] = source.passthrough[i];

  const auto measures = measures_by_metric_.find(cells.at(kMetric));
  if (measures != measures_by_metric_.end()) job_cells[kMeasures] = measures->second;

  csv::RowWriter writer;
  for (const std::string& column : columns_) {
    const auto measured = cells.find(column);
    writer.add_cell(measured != cells.end() ? measured->second : job_cells[column]);
  }
  return writer.finish_row();
}

ResultCells ResultsLayout::parse_row(const std::string& line) const {
  csv::Position position;
  std::vector<std::string> record;
  csv::read_record(line, ',', position, record);
  ResultCells cells;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (is_result_column(columns_[i]) && !record.at(i).empty()) cells[columns_[i]] = record[i];
  }
  return cells;
}

v1::MetricResult ResultsLayout::restore_result(const ResultCells& cells) const {
  v1::MetricResult result;
  result.set_metric(get_cell(cells, kMetric));
  if (cells.contains(kError)) result.set_error(cells.at(kError));
  if (const auto score = get_number(cells, kScore)) result.set_score(*score);
  for (const std::string& name : predictor_columns_) {
    if (const auto value = get_number(cells, name)) {
      v1::Predictor& predictor = *result.add_predictors();
      predictor.set_name(name);
      predictor.set_value(*value);
    }
  }
  for (const auto& [kind, message] : analysis::parse_list(get_cell(cells, kMessages))) {
    if (kind == kNoScoreItem) {
      result.set_no_score_reason(message);
    } else {
      v1::Finding& finding = *result.add_findings();
      finding.set_kind(kind);
      finding.set_message(message);
    }
  }
  return result;
}

}  // namespace pcqa::batch
