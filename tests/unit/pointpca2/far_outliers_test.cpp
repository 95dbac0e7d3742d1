#include <gtest/gtest.h>

#include <atomic>

#include "core/metrics/pointpca2/pointpca2.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/data.h"

namespace pcqa {
namespace {

TEST(PointPca2, ExcludesFarOutliersFromTheMeansButReportsTheirSamples) {
  const Workers& workers = test::get_workers();
  const Cloud clean = synthetic::generate_cloud({.points = 5000, .voxels = false});
  Cloud with_outliers = clean;
  for (const float x : {1e5F, -2e5F, 3e5F}) with_outliers.points.push_back({x, 0, 0, {}});
  const auto prepare = [&](const Cloud& cloud) {
    return PreparedCloud(merge_duplicates(cloud, workers), SearchBackend::kSimd);
  };
  PreparedCloud distorted = prepare(synthetic::generate_cloud({.points = 4000, .voxels = false}));
  std::atomic<std::size_t> observed_count = 0;
  const auto measure = [&](PreparedCloud reference) {
    observed_count = 0;
    const MetricInput input{reference, distorted, Channels::kAll,
                            [&](std::uint32_t, std::span<const float>) { ++observed_count; }};
    return kPointPca2.create({{"k", "81"}, {"sample", ""}})->measure(input, workers).values;
  };

  const auto expected = measure(prepare(clean));
  const std::size_t clean_count = observed_count;
  const auto actual = measure(prepare(with_outliers));
  EXPECT_EQ(observed_count, clean_count + 3);
  // The outliers change the tree, and with it the order of summation.
  for (std::size_t i = 0; i < expected.size(); ++i) {
    EXPECT_NEAR(actual[i], expected[i], 1e-6 * expected[i]) << kPointPca2.predictors[i].name;
  }
}

}  // namespace
}  // namespace pcqa
