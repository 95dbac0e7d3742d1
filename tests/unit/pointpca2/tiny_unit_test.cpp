#include <gtest/gtest.h>

#include "core/metrics/pointpca2/predictors.h"
#include "tests/synthetic/distortions.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

TEST(PointPca2Formulas, ATinyUnitOnlyScalesTheLengths) {
  const auto compute_values = [](double unit) {
    return test::get_predictor_values(
        test::score_pair(synthetic::transform(test::make_degenerate_cloud(0, 500, 1), unit),
                         synthetic::transform(test::make_degenerate_cloud(2, 500, 2), unit)));
  };
  const auto expected = compute_values(1);
  // Powers of two, so that the neighbours stay the same.
  for (const double unit : {0x1p-20, 0x1p-27, 0x1p-40}) {
    const auto actual = compute_values(unit);
    for (const PredictorInfo& predictor : pointpca2::kPredictors) {
      const std::string name(predictor.name);
      if (name == "g_entropy") continue;  // It depends on the unit by definition.
      const double scale = predictor.unit == "length" ? unit : 1;
      EXPECT_NEAR(actual.at(name) / scale, expected.at(name), 1e-6) << name << " at " << unit;
    }
  }
}

}  // namespace
}  // namespace pcqa
