#include <google/protobuf/stubs/logging.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/base/error.h"
#include "core/model/model.h"
#include "core/model/model_file.h"
#include "tests/fuzz/require.h"

namespace pcqa::fuzz {
namespace {

void check_explanation(const Model& model, double value) {
  const std::vector<double> predictors(model.info().predictors.size(), value);
  const Explanation explanation = model.explain(predictors);
  require(explanation.score >= 1 && explanation.score <= 5, "the score is from 1 to 5");
  require(explanation.contributions.size() == predictors.size(), "each predictor contributes");
  const double total = std::ranges::fold_left(explanation.contributions, 5.0, std::plus());
  require(std::abs(total - explanation.score) < 1e-6, "contributions lead from 5 to the score");
}

}  // namespace
}  // namespace pcqa::fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const google::protobuf::LogSilencer quiet;
  try {
    // No mutation would get past the checksum.
    const auto model = pcqa::Model::parse(pcqa::append_checksum({data, data + size}));
    for (const double value : {0.0, 0.3, -1e300}) pcqa::fuzz::check_explanation(model, value);
  } catch (const pcqa::InputError& error) {
    pcqa::fuzz::require_one_line(error.what());
  }
  return 0;
}
