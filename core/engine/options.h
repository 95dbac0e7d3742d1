#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/cloud/channels.h"
#include "core/error_map/options.h"
#include "core/metrics/metric_descriptor.h"
#include "core/search/backend.h"

namespace pcqa {

class ComputeBackend;

struct ScoreOptions {
  std::vector<std::string> metrics;  // Empty for the models' metrics, or else the default.
  std::vector<std::string> models;   // At most one for each metric and kind of channels.
  Parameters parameters;             // "k" applies to each metric that has it, "pointpca.k" to one.
  Channels channels = Channels::kAll;
  bool align = false;  // Undo a scale or an offset between the clouds first.
  std::optional<ErrorMapOptions> error_map;
  SearchBackend search = SearchBackend::kSimd;
  // The number of points across the reference that viewers resolve. 0 means all of them.
  std::uint32_t viewing_resolution = 0;
  std::shared_ptr<ComputeBackend> backend{};  // Null for the CPU.
  bool keep_point_samples = false;            // Fills Assessment::point_samples.
};

}  // namespace pcqa
