#pragma once

#include <set>
#include <string>
#include <vector>

#include "client/analysis/bd_rate.h"
#include "client/report/results.h"

namespace pcqa::report {

// The rates and qualities of one codec, on one content and measure.
struct Curve {
  std::vector<analysis::RatePoint> points;  // Distinct and finite, sorted by rate.
  std::set<Settings> encode_settings;
  // The known counts of the encodes. They identify the reference, independently of file names.
  std::set<std::size_t> frame_counts;
  std::set<double> reference_points;
  bool omits_lossless_point = false;
  bool omits_lossless_frames = false;
  // Why the curve is unusable, as a predicate of its codec. Empty if it is usable.
  std::string error;
};

Curve build_curve(const Content& content, std::size_t codec, const Measure& measure);

// The settings of all the frames of `encode` together.
Settings merge_frame_settings(const Encode& encode, const Measure& measure);

// Takes the merged settings of several encodes. Returns a difference between two of them, such as
// "peak 1023 and peak 511", or nothing if they are comparable. A value that a metric derives from
// each reference frame, such as a radius, may vary if it does so in every encode.
std::string describe_conflict(const std::set<Settings>& encode_settings);

// Such as "normals file, peak 511 and 1023".
std::string format_settings(const Settings& settings);

}  // namespace pcqa::report
