#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "client/analysis/measure.h"

// The columns of a results file, which `pcqa batch` writes and `pcqa report` reads. docs/batches.md
// describes them. Users store these files: a column never changes its meaning within a version.
namespace pcqa::analysis::column {

inline constexpr const char* kStimulus = "stimulus";
inline constexpr const char* kReference = "reference";
inline constexpr const char* kDistorted = "distorted";
inline constexpr const char* kMetric = "metric";
inline constexpr const char* kModel = "model";
inline constexpr const char* kScore = "score";
inline constexpr const char* kLow = "low";
inline constexpr const char* kHigh = "high";
inline constexpr const char* kFindings = "findings";
inline constexpr const char* kError = "error";

inline constexpr const char* kContent = "content";
inline constexpr const char* kFrame = "frame";
inline constexpr const char* kFrameCount = "frame_count";
inline constexpr const char* kBits = "bits";
inline constexpr const char* kGeometryBits = "geometry_bits";
inline constexpr const char* kAttributeBits = "attribute_bits";
inline constexpr const char* kReferencePoints = "reference_points";
inline constexpr const char* kLumaOffset = "luma_offset";

// These hold lists of "name: value", joined by kListSeparator.
inline constexpr const char* kMessages = "finding_messages";
inline constexpr const char* kParameters = "parameters";
inline constexpr const char* kMeasures = "measures";  // See parse_measures().
inline constexpr const char* kListSeparator = " | ";

inline constexpr const char* kModelDigest = "model_digest";
inline constexpr const char* kResolvableDifference = "resolvable_difference";
inline constexpr const char* kRulesVersion = "rules_version";
inline constexpr const char* kServerVersion = "server_version";
inline constexpr const char* kManifest = "manifest";
inline constexpr const char* kManifestRow = "manifest_row";
inline constexpr const char* kManifestRows = "manifest_rows";
inline constexpr const char* kFingerprint = "fingerprint";

// The headings, in order of preference, that users give to columns of their manifests and tables.
using Spellings = std::initializer_list<const char*>;
inline constexpr Spellings kCodecSpellings = {"codec", "encoder"};
inline constexpr Spellings kRateSpellings = {"rate", "rate_point", "rate point", "rate-point",
                                             "qp"};
inline constexpr Spellings kFrameRateSpellings = {"fps", "frame_rate", "frame rate", "frame-rate"};

// The last column, so a row that has it is complete.
inline constexpr const char* kVersion = "pcqa_results";
inline constexpr int kCurrentVersion = 1;

}  // namespace pcqa::analysis::column

namespace pcqa::analysis {

// The "name: value" items of a list cell.
std::vector<std::pair<std::string, std::string>> parse_list(std::string_view cell);

// The `measures` cell describes the measures of its row's metric, so that a results file can be
// interpreted without a server. An item is "NAME: DIRECTION, ATTRIBUTE, PERFECT VALUE, UNIT,
// LABEL".
std::string format_measures(std::span<const Measure> measures);

// The measures of a row of `metric`. A score's value is in the `score` column, and any other in the
// column of its name. The column is optional in format 1: an empty `cell` gives the score and
// list_format1_predictors(). Throws std::invalid_argument for a malformed item.
std::vector<Measure> parse_measures(std::string_view cell, const std::string& metric);

// The primary predictors that format 1 defines without a `measures` column.
const std::vector<Measure>& list_format1_predictors();

}  // namespace pcqa::analysis
