#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>

#include <gtest/gtest.h>

#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa::test {

inline ScoreOptions make_options(const std::string& metric, Parameters parameters = {},
                                 SearchBackend search = SearchBackend::kSimd) {
  ScoreOptions options;
  options.metrics = {metric};
  options.parameters = std::move(parameters);
  options.search = search;
  return options;
}

inline Cloud make_shape(std::string_view name, std::size_t count, unsigned seed) {
  const auto& names = kDegenerateShapes;
  return make_degenerate_cloud(std::ranges::find(names, name) - names.begin(), count, seed);
}

// Calls `check` with the result on each instruction set, and with PCL's search.
inline void for_each_backend(const Cloud& reference, const Cloud& distorted, ScoreOptions options,
                             const std::function<void(const MetricResult&)>& check) {
  for_each_instruction_set([&] { check(score_pair(reference, distorted, options)); });
  SCOPED_TRACE("PCL");
  options.search = SearchBackend::kPcl;
  check(score_pair(reference, distorted, options));
}

}  // namespace pcqa::test
