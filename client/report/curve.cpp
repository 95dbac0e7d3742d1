#include "client/report/curve.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace pcqa::report {
namespace {

std::string find_encode_error(const Content& content, const Encode& encode,
                              const Measure& measure) {
  const bool has_failed =
      std::ranges::any_of(encode.frames, [](const Frame& frame) { return !frame.error.empty(); });
  if (has_failed || !encode.has_all_frames()) {
    return "has failed or missing frames at " + encode.get_name();
  }
  if (std::isnan(encode.get_mean(measure))) return "lacks this measure at " + encode.get_name();
  if (content.get_rate(encode, measure.rate_basis) > 0) return "";
  const Rate& rate = encode.rates[measure.rate_basis];
  if (rate.bits > 0 || rate.bits_per_point > 0) {
    return "has its rates in another unit, and no reference_points convert between bits and bpp";
  }
  return "has no bits for " + encode.get_name();
}

}  // namespace

Curve build_curve(const Content& content, std::size_t codec, const Measure& measure) {
  Curve curve;
  if (!content.encodes.contains(codec)) {
    curve.error = "was not run on this content";
    return curve;
  }
  for (const Encode& encode : content.encodes.at(codec)) {
    curve.error = find_encode_error(content, encode, measure);
    if (!curve.error.empty()) return curve;
    const Measurement& measurement = encode.measurements[measure.index];
    curve.encode_settings.insert(merge_frame_settings(encode, measure));
    if (encode.frame_count > 0) curve.frame_counts.insert(encode.frame_count);
    if (encode.reference_points > 0) curve.reference_points.insert(encode.reference_points);
    curve.omits_lossless_frames |= measurement.omits_lossless_frames;
    if (std::isinf(measurement.mean)) {
      curve.omits_lossless_point = true;
    } else {
      curve.points.push_back({content.get_rate(encode, measure.rate_basis), measurement.mean});
    }
  }
  // Encodes that differ only in their attributes are one point against the geometry bits.
  std::ranges::stable_sort(curve.points, {}, &analysis::RatePoint::rate);
  curve.points.erase(std::ranges::unique(curve.points).begin(), curve.points.end());
  if (curve.points.size() < 2) curve.error = "has fewer than two lossy rate points";
  return curve;
}

Settings merge_frame_settings(const Encode& encode, const Measure& measure) {
  Settings merged;
  for (const Settings* settings : encode.measurements[measure.index].settings)
    merged.insert_range(*settings);
  return merged;
}

std::string describe_conflict(const std::set<Settings>& encode_settings) {
  Settings all;
  for (const Settings& settings : encode_settings) all.insert_range(settings);
  for (const auto& setting : all) {
    const auto& [name, value] = setting;
    // These define the scale, so a mean over different ones has no meaning.
    const bool must_be_constant = name == "model" || name == "peak" || name == "rules_version";
    for (const Settings& settings : encode_settings) {
      if (!must_be_constant && settings.contains(setting)) continue;
      auto other = settings.lower_bound({name, ""});
      if (other != settings.end() && *other == setting) ++other;
      if (other == settings.end() || other->first != name) continue;
      return fmt::format("{0} {1} and {0} {2}", name, value, other->second);
    }
  }
  return "";
}

std::string format_settings(const Settings& settings) {
  constexpr std::size_t kMaxValueCount = 3;
  std::string text;
  const std::string* previous_name = nullptr;
  std::size_t value_count = 0;
  for (const auto& [name, value] : settings) {
    value_count = previous_name && *previous_name == name ? value_count + 1 : 1;
    previous_name = &name;
    if (value_count == 1) {
      text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name, value);
    } else if (value_count <= kMaxValueCount + 1) {
      text += " and " + (value_count <= kMaxValueCount ? value : "others");
    }
  }
  return text;
}

}  // namespace pcqa::report
