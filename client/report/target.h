#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include "client/report/results.h"

namespace pcqa::report {

// How one codec reaches the target on one content. Rates are total, in the content's unit.
struct TargetRow {
  std::size_t codec = 0;
  // The cheapest encode whose mean reaches the target, or else the best. Null if none has a mean
  // and a rate.
  const Encode* encode = nullptr;
  bool is_reached = false;
  // Where the curve crosses the target. NaN unless encodes lie on both sides of it.
  double interpolated_rate = NAN;
  std::string remark{};
};

struct TargetSearch {
  const Measure* measure = nullptr;
  double quality = 0;
  // For each content, its codecs from the cheapest to those that do not reach the target.
  std::vector<std::vector<TargetRow>> rows;
};

// `target` is a score, or "MEASURE=VALUE". The result points into `results`. Throws
// std::invalid_argument.
TargetSearch find_cheapest_encodes(const Results& results, const std::string& target);

// Converts a total `rate` in the content's unit, for the frames of `encode`. NaN if the frame rate
// or the number of frames is unknown.
double convert_to_megabits_per_second(double rate, const Content& content, const Encode& encode);

}  // namespace pcqa::report
