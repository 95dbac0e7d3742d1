#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/cloud/channels.h"

namespace pcqa {

class Metric;

using Parameters = std::map<std::string, std::string>;

// The point attribute that a predictor compares.
enum class Attribute { kGeometry, kColour, kReflectance, kGeometryAndColour };

// Which way a predictor moves as quality improves.
enum class Direction { kUnordered, kHigherIsBetter, kLowerIsBetter };

struct PredictorInfo {
  std::string_view name;     // Stable: the JSON name and the CSV column.
  std::string_view meaning;  // A short phrase for the breakdown.
  Attribute attribute = Attribute::kGeometry;
  Direction direction = Direction::kUnordered;
  std::optional<double> perfect_value{};  // For an exact copy; empty if it depends on the cloud.
  std::string_view label{};               // For headings and chart axes. Empty means `name`.
  std::string_view unit{};                // "dB", or "length" in file units. Empty if it has none.
  // Primary predictors are quality measures in their own right. They lead the text view, and
  // sequence summaries and reports include them.
  bool is_primary = false;
  // The weight of a per-point sample's deviation from `perfect_value` in an error map's damage.
  // A length is first divided by the reference's size.
  double damage_weight = 0;
  // The end of an error map's colour scale, if that is narrower than 0 to 1. For a length, it is a
  // fraction of the reference's size.
  std::optional<double> worst_value{};

  bool is_measured_for(Channels channels) const {
    if (channels == Channels::kAll) return true;
    // Reflectance is compared in clouds without colour too.
    if (attribute == Attribute::kReflectance) return true;
    return attribute ==
           (channels == Channels::kGeometryOnly ? Attribute::kGeometry : Attribute::kColour);
  }
};

struct ParameterInfo {
  std::string_view name;
  std::string_view meaning;
  std::string_view default_value;
  // Whether a model that was trained with one value is invalid for another.
  bool binds_model = true;
};

// A metric's self-description: one row of the metric registry.
struct MetricInfo {
  std::string_view name;
  std::string_view label{};  // For headings, such as "PointPCA2". Empty means `name`.
  std::string_view summary;
  std::span<const PredictorInfo> predictors;
  std::span<const ParameterInfo> parameters;
  bool perceptual = false;    // Models turn its predictors into a score.
  bool uses_normals = false;  // It reads the normals in the reference's file.
  std::span<const std::string_view> finding_kinds{};  // Those that Metric::measure can report.
  // Creates the CPU implementation. `parameters` holds each of the metric's parameters, with
  // defaults filled in. Throws InputError for an invalid value.
  std::unique_ptr<Metric> (*create)(const Parameters& parameters) = nullptr;
};

}  // namespace pcqa
