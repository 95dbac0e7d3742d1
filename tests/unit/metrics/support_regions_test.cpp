#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "core/metrics/pointpca/descriptor_table.h"
#include "core/search/radius/memory_estimates.h"
#include "tests/synthetic/distortions.h"
#include "tests/unit/metrics/helpers.h"
#include "tests/unit/metrics/reference_implementation.h"

namespace pcqa::test {
namespace {

pointpca::DescriptorTable build_complete_table(PreparedCloud& prepared,
                                               const pointpca::Settings& settings) {
  const CloudIndex& index = prepared.get_index(get_workers());
  pointpca::DescriptorTable table(index, settings, get_workers());
  table.allocate_rows({index, std::vector<pointpca::Lifetime>(index.tile_count())});
  const auto writer = make_descriptor_writer(prepared, table, get_workers());
  get_workers().for_each(index.tile_count(), [&](std::size_t tile) { writer->write_tile(tile); });
  return table;
}

// Checks the sums of eigenvalues at every `step`th point. One wrong point in a region moves them by
// far more than the tolerance.
void expect_exact_regions(const Cloud& cloud, double radius, std::size_t step = 29) {
  constexpr std::size_t kPositionColumn = 3;
  constexpr std::size_t kColourColumn = 22;
  SCOPED_TRACE(radius);
  PreparedCloud prepared(merge_duplicates(cloud, get_workers()), SearchBackend::kSimd);
  const std::span<const Point> points = prepared.cloud().points;
  if (cloud.points.size() >= kMinPointsForLargeRadiusSearch) {
    ASSERT_GE(points.size(), kMinPointsForLargeRadiusSearch) << "too many duplicates";
  }
  std::vector<RegionVariances> expected;
  for (std::size_t rank = 0; rank < points.size(); rank += step) {
    expected.push_back(compute_region_variances(points, points[rank], radius));
  }
  const pointpca::Settings settings{radius, 3, &get_colour_space("rgb"), {Channels::kAll}};
  for_each_instruction_set([&] {
    const pointpca::DescriptorTable found = build_complete_table(prepared, settings);
    for (std::size_t i = 0; i < expected.size(); ++i) {
      const auto [count, position, colour] = expected[i];
      if (count < 3) continue;
      const float* row =
          &found.descriptors[found.get_row(i * step) * settings.layout.get_column_count()];
      if (std::isnormal(static_cast<float>(position))) {
        ASSERT_NEAR(row[kPositionColumn], position, 4e-7 * position) << i;
      }
      ASSERT_NEAR(row[kColourColumn], colour, 4e-7 * colour) << i;
    }
  });
}

TEST(SupportRegions, HoldExactlyThePointsWithinAnyRadius) {
  for (const char* shape : {"float volume", "tilted plane", "outliers", "dense cluster"}) {
    SCOPED_TRACE(shape);
    for (const double radius : {6, 25, 50})
      expect_exact_regions(make_shape(shape, 12'000, 1), radius);
  }
}

TEST(SupportRegions, HoldThePointsAtExactlyTheRadius) {
  // Many integer vectors have these lengths. Scaled, each falls on either side by rounding.
  const Cloud voxels = make_shape("voxel solid", 24'000, 1);
  for (const double radius : {9, 21}) {
    expect_exact_regions(voxels, radius);
    expect_exact_regions(synthetic::transform(voxels, 8.0 / 7), radius * 8 / 7);
  }
  // Too long for float to hold their squares.
  expect_exact_regions(synthetic::transform(voxels, 1001), 15 * 1001);
}

TEST(SupportRegions, AreExactOnALineAndFarFromTheOrigin) {
  expect_exact_regions(make_shape("line", 20'000, 1), 30'000);
  expect_exact_regions(make_shape("very far", 12'000, 1), 40);
  expect_exact_regions(make_shape("tiny", 12'000, 1), 40e-5);
}

TEST(SupportRegions, AreExactWhereSquaredDistancesDoNotFitInFloat) {
  for (const double scale : {1e-25, 1e25}) {
    expect_exact_regions(synthetic::transform(make_shape("float volume", 2000, 1), scale),
                         6 * scale);
  }
}

TEST(SupportRegions, AreExactWhereTheBoundaryComesInSeveralBatches) {
  // Seen from the small ball, the whole shell is in the boundary set.
  Cloud cloud = make_shape("voxel shell", 100'000, 1);
  const Cloud ball = synthetic::transform(make_shape("float volume", 2000, 2), 0.3);
  cloud.points.insert(cloud.points.end(), ball.points.begin(), ball.points.end());
  expect_exact_regions(cloud, 105, 997);
}

TEST(SupportRegions, WideOnesAreTheSameForEachKindOfChannelAndAnyThreads) {
  const Cloud reference = make_shape("tilted plane", 12'000, 1);
  const Cloud distorted = make_shape("float volume", 12'000, 2);
  ScoreOptions options =
      make_options("pointpca", {{"radius_ratio", "0.3"}, {"colour_space", "cielab"}});
  const auto all = get_predictor_values(score_pair(reference, distorted, options));
  WorkerPool pool(3);
  options.channels = Channels::kGeometryOnly;
  auto parts = get_predictor_values(score_pair(reference, distorted, options, Workers(pool)));
  options.channels = Channels::kColourOnly;
  parts.merge(get_predictor_values(score_pair(reference, distorted, options, Workers(pool))));
  EXPECT_EQ(parts, all);
}

TEST(SupportRegions, TakeNoMoreMemoryThanASearchIsAllowed) {
  EXPECT_LE(kSmallRadiusSearchBytes, CloudIndex::estimate_search_bytes(1));
  EXPECT_LE(kSmallRadiusSearchBytes + kLargeRadiusSearchBytes,
            CloudIndex::estimate_search_bytes(kMinPointsForLargeRadiusSearch));
}

}  // namespace
}  // namespace pcqa::test
