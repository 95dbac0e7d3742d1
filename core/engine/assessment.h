#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/finding.h"
#include "core/base/large_array.h"
#include "core/metrics/metric_descriptor.h"
#include "core/model/model.h"

namespace pcqa {

struct CloudCounts {
  std::uint64_t points = 0;  // Finite points, duplicates included.
  std::uint64_t dropped = 0;
  std::uint64_t duplicates = 0;
  Vec3d last_point{};               // In file order and file coordinates.
  std::optional<Vec3d> mean_rgb{};  // Over the distinct points.
};

struct PredictorResult {
  std::string_view name;
  std::string_view meaning;
  double value = 0;
  double contribution = 0;
};

struct MetricResult {
  std::string_view metric;
  // From 1 to 5. It is 5 plus the contributions of all predictors and adjustments.
  std::optional<double> score;
  std::optional<Interval> interval;
  std::string model;
  std::string no_score_reason;
  std::vector<PredictorResult> predictors;
  std::vector<Adjustment> adjustments;
  std::vector<Finding> findings;
  Parameters parameters;
  std::string error;  // Set if this metric alone failed. It then has no predictors.
  std::string device = "cpu";
  // The score difference, between encodes of one content, whose order viewers agree on nine times
  // in ten.
  std::optional<double> resolvable_difference;
  std::optional<std::uint32_t> rules_version;
};

struct StageTime {
  std::string_view stage;  // "index", "checks", "model", "error_map", or a metric's name.
  std::chrono::duration<double> elapsed{};
};

// A metric's samples at each distinct point of the reference, before they are pooled.
struct PointSamples {
  std::string_view metric;
  // One row for each point of Scorer::get_reference, with a value for each predictor of the metric.
  LargeArray<float> values;
};

// The results for one distorted cloud.
struct Assessment {
  CloudCounts reference;
  CloudCounts distorted;
  std::optional<CloudCounts> normals;  // Of the cloud that supplied the reference's normals.
  std::vector<MetricResult> results;
  std::string error_map;  // The contents of the file, if the options request one.
  std::vector<StageTime> stages;
  PointSamples point_samples;  // Empty unless ScoreOptions::keep_point_samples is set.
};

}  // namespace pcqa
