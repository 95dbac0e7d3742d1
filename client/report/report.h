#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/report/comparison.h"
#include "client/report/results.h"
#include "client/report/target.h"

namespace pcqa::report {

// An error map of one of the worst frames.
struct FramePicture {
  const Frame* frame;
  std::string png;
  std::string viewer_path;  // Relative to the report's page.
};

// Everything that the output formats show. The other members point into `results`.
struct Report {
  std::string source;  // The input files' names, for the title.
  Results results;
  Comparison comparison{};
  std::optional<TargetSearch> target{};
  std::vector<FramePicture> pictures{};
};

}  // namespace pcqa::report
