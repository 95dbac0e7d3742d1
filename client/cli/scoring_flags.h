#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/batch/job.h"
#include "client/gates/result_gates.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::cli {

// The flags that say how clouds are scored.
struct ScoringFlags {
  std::vector<std::string> metrics;
  std::vector<std::string> models;
  std::vector<std::string> parameters;  // Each is NAME=VALUE.
  bool geometry_only = false;
  bool colour_only = false;
  bool align = false;
  std::uint32_t viewing_resolution = 0;
  std::string normals;
  batch::InputSettings input;
  gates::GateFlags gates;
};

// Throws InputError for flags that contradict each other.
v1::ScoreOptions make_score_options(const ScoringFlags& flags);

// Makes `options` name the metrics that `server` selects for it, so that all replicas use the same.
void set_selected_metrics(const v1::DescribeResponse& server, v1::ScoreOptions& options);

}  // namespace pcqa::cli
