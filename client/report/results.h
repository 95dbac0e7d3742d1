#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/analysis/measure.h"

// The input of a report: contents, each with its encodes by codec, each with its frames.
namespace pcqa::report {

// The part of a bitstream that a rate counts. It indexes Encode::rates.
enum RateBasis : std::size_t { kTotalBits, kGeometryBits, kAttributeBits, kRateBasisCount };
inline constexpr std::array kRateBasisNames{"total", "geometry", "attribute"};

struct Measure : analysis::Measure {
  std::size_t index = 0;  // Into Frame::values and Encode::measurements.
  std::string source_metric{};
  // False for a column of a plain table that no results file describes.
  bool is_described = true;
  RateBasis rate_basis = kTotalBits;
  // The difference at which viewers agree nine times in ten on the order of two encodes.
  std::optional<double> resolvable_difference{};

  // 1 if higher values are better, and otherwise -1.
  double get_sign() const { return is_lower_better() ? -1 : 1; }
};

struct Frame {
  std::string label;  // Empty for a still cloud.
  // The files as the manifest names them, and the manifest's directory.
  std::string reference;
  std::string distorted;
  std::shared_ptr<const std::filesystem::path> directory;
  std::string error;
  double reference_points = 0;
  std::vector<double> values;
  // The kind and the message of each finding.
  std::set<std::pair<std::string, std::string>> findings;

  // NaN if the frame has no value of `measure`.
  double get_value(const Measure& measure) const {
    return measure.index < values.size() ? values[measure.index] : NAN;
  }
};

// The names and values of the settings behind a measure, such as a model or a peak. Two values of
// the measure are comparable only if no setting differs.
using Settings = std::set<std::pair<std::string, std::string>>;

// One measure over the frames of an encode.
struct Measurement {
  double mean = NAN;  // NaN unless every frame has a value.
  // The mean leaves out frames whose value is infinite.
  bool omits_lossless_frames = false;
  // Of the frames, without consecutive repeats. Results::settings owns them.
  std::vector<const Settings*> settings;
};

// NaN where unknown.
struct Rate {
  double bits = 0;  // Of all frames together.
  double bits_per_point = NAN;
};

// One content, compressed by one codec at one rate.
struct Encode {
  std::string rate_label;
  std::array<Rate, kRateBasisCount> rates;
  double frames_per_second = NAN;
  // The encode comes from a plain table. Its `frames` are the table's rows, which name no files.
  bool is_from_table = false;
  // Zero if a plain table does not give it. `frames` is shorter if the batch did not finish.
  std::size_t frame_count = 0;
  std::vector<Frame> frames;
  std::vector<Measurement> measurements;
  // The sum over the frames. Zero unless every frame has a count.
  double reference_points = 0;

  bool has_all_frames() const { return is_from_table || frames.size() == frame_count; }
  double get_mean(const Measure& measure) const { return measurements[measure.index].mean; }

  // The encode's name in messages and tables.
  const std::string& get_name() const {
    return rate_label.empty() ? frames.front().distorted : rate_label;
  }
};

struct Content {
  std::string name;
  // By the index of the codec. Each list is sorted by total rate.
  std::map<std::size_t, std::vector<Encode>> encodes{};
  // By metric: every parameter value behind the measures that are not scores.
  std::map<std::string, Settings> parameters{};
  // False if only plain tables give the content's rates, in bits, without a point count.
  bool is_rate_per_point = true;

  // In bits per point or in bits, as `is_rate_per_point` says. NaN if unknown.
  double get_rate(const Encode& encode, RateBasis basis = kTotalBits) const {
    return is_rate_per_point ? encode.rates[basis].bits_per_point : encode.rates[basis].bits;
  }
};

// Contents and codecs are in the order of their first appearance. Scores lead the measures.
struct Results {
  std::vector<Content> contents;
  std::vector<std::string> codecs;
  std::vector<Measure> measures;
  std::set<std::string> models;
  std::set<Settings> settings;
  std::vector<std::string> warnings;
  bool has_rates = false;
};

struct ReadOptions {
  // Sets every measure against the total bits, even where geometry and attribute bits are given.
  bool uses_total_bits = false;
  // For the encodes whose rows give none.
  std::optional<double> frames_per_second;
};

// Reads files that `pcqa batch` wrote, and plain tables. Throws csv::CsvError.
Results read_results(const std::vector<std::string>& files, const ReadOptions& options);

}  // namespace pcqa::report
