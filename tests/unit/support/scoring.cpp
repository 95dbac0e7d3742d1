#include "tests/unit/support/scoring.h"

#include <gtest/gtest.h>

namespace pcqa::test {

MetricResult score_pair(Cloud reference, Cloud distorted, const ScoreOptions& options,
                        const Workers& pool) {
  static const ModelStore models;
  Scorer scorer(options, models);
  scorer.set_reference(std::move(reference), pool);
  return scorer.score(std::move(distorted), pool).results.front();
}

std::map<std::string, double> get_predictor_values(const MetricResult& result) {
  std::map<std::string, double> values;
  for (const PredictorResult& predictor : result.predictors)
    values.emplace(predictor.name, predictor.value);
  return values;
}

void for_each_instruction_set(const std::function<void()>& check) {
  for (const std::string& name : list_instruction_sets()) {
    SCOPED_TRACE(name);
    limit_instruction_set(name);
    EXPECT_EQ(get_instruction_set(), name);
    check();
  }
  limit_instruction_set(list_instruction_sets().front());
}

}  // namespace pcqa::test
