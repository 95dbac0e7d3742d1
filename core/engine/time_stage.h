#pragma once

#include <chrono>
#include <string_view>
#include <vector>

#include "core/engine/assessment.h"

namespace pcqa {

// Returns the result of `work`, and appends its duration to `stages`.
template <typename Work>
auto time_stage(std::string_view stage, std::vector<StageTime>& stages, const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  auto result = work();
  stages.push_back({stage, std::chrono::steady_clock::now() - start});
  return result;
}

}  // namespace pcqa
