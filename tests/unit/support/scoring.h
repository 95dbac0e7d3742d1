#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/engine/scorer.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {

// The first result for one pair, with the built-in models.
MetricResult score_pair(Cloud reference, Cloud distorted, const ScoreOptions& options = {},
                        const Workers& pool = get_workers());

std::map<std::string, double> get_predictor_values(const MetricResult& result);

// Runs `check` once for each instruction set that this processor has.
void for_each_instruction_set(const std::function<void()>& check);

}  // namespace pcqa::test
