#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/engine/assessment.h"
#include "core/engine/options.h"

namespace pcqa::test {

// The values that one metric must give for one pair.
struct GoldenPair {
  struct Expected {
    double value, tolerance;
  };

  std::filesystem::path reference, distorted;
  std::map<std::string, Expected> predictors;
};

// The generated pairs in tests/data.
std::vector<GoldenPair> load_synthetic_golden(const std::string& metric);

// Empty where the real data is absent.
std::vector<GoldenPair> load_real_golden(const std::string& metric);

// Scores the pair's files, and expects each predictor to be within its tolerance.
void expect_golden(const GoldenPair& pair, const ScoreOptions& options);

}  // namespace pcqa::test
