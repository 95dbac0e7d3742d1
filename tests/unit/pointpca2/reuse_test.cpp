// Reusing the reference's work must not change any digit of the predictors.
#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <vector>

#include "core/metrics/pointpca2/kernel.h"
#include "core/metrics/pointpca2/pointpca2.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

PreparedCloud prepare_cloud(Cloud cloud) {
  return {merge_duplicates(std::move(cloud), test::get_workers()), SearchBackend::kSimd};
}

std::unique_ptr<Metric> create_default_metric() {
  return kPointPca2.create({{"k", "81"}, {"sample", ""}});
}

TEST(PointPca2Reuse, GivesIdenticalValuesForAnySequenceOfCacheBudgets) {
  for (const bool voxels : {true, false}) {
    PreparedCloud reference =
        prepare_cloud(synthetic::generate_cloud({.points = 9000, .voxels = voxels}));
    const auto metric = create_default_metric();
    unsigned frame = 0;
    // One metric across instruction sets, whose groups differ.
    test::for_each_instruction_set([&] {
      for (const std::uint64_t budget_bytes : {500'000, 500'000, 0, 1 << 30, 1 << 30}) {
        PreparedCloud distorted = prepare_cloud(
            synthetic::generate_cloud({.points = 4000, .frame = ++frame, .voxels = voxels}));
        MetricInput input{reference, distorted, Channels::kAll, {}};
        const auto expected = create_default_metric()->measure(input, test::get_workers()).values;
        input.cache_budget_bytes = budget_bytes;
        EXPECT_EQ(metric->measure(input, test::get_workers()).values, expected);
      }
    });
  }
}

TEST(PointPca2Reuse, GivesIdenticalValuesWithOneSearchForEqualGeometry) {
  const Workers& workers = test::get_workers();
  for (std::size_t shape = 0; shape < test::kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(test::kDegenerateShapes[shape]);
    const CloudIndex reference(
        merge_duplicates(test::make_degenerate_cloud(shape, 2500, 1), workers),
        SearchBackend::kSimd, workers);
    const auto recoloured = std::make_shared<MergedCloud>(reference.cloud());
    for (Point& point : recoloured->points) point.colour.g &= 0xE0;
    const CloudIndex separate(recoloured, SearchBackend::kSimd, workers);
    const CloudIndex shared(recoloured, reference);
    const auto compute_means = [&](const CloudIndex& distorted, Channels channels,
                                   NeighbourCache* cache) {
      const std::array clouds{&distorted};
      const pointpca2::KernelArguments arguments{
          reference, reference, clouds, 81, channels, {}, reference.cloud().bounds, cache, workers};
      return measure_clouds(arguments).front();
    };
    test::for_each_instruction_set([&] {
      NeighbourCache cache(reference, 81, UINT64_MAX);
      for (const Channels channels :
           {Channels::kGeometryOnly, Channels::kAll, Channels::kColourOnly}) {
        EXPECT_EQ(compute_means(shared, channels, &cache),
                  compute_means(separate, channels, nullptr));
      }
    });
  }
}

}  // namespace
}  // namespace pcqa
