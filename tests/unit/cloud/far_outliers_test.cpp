#include "core/cloud/far_outliers.h"

#include <gtest/gtest.h>

#include <vector>

#include "core/cloud/deduplicate.h"
#include "tests/unit/support/data.h"

namespace pcqa {
namespace {

// A 100 x 50 grid of voxels, plus `extra_points`.
InlierExtent measure_grid_with(const std::vector<Point>& extra_points) {
  Cloud cloud;
  for (float x = 0; x < 100; ++x) {
    for (float y = 0; y < 50; ++y) cloud.points.push_back({x, y, 7, {}});
  }
  cloud.points.insert(cloud.points.end(), extra_points.begin(), extra_points.end());
  const MergedCloud merged = merge_duplicates(std::move(cloud), test::get_workers());
  return compute_inlier_extent(merged.points, merged.bounds, merged.has_integer_coordinates,
                               test::get_workers());
}

TEST(FarOutliers, AreExcludedFromTheBoundsAndTheIntegerTest) {
  const InlierExtent extent =
      measure_grid_with({{-3e38F, 0, 0, {}}, {3e38F, 0, 0, {}}, {5, 5, 200.5F, {}}});
  EXPECT_EQ(extent.outlier_count, 3);
  EXPECT_TRUE(extent.bounds.min == (Vec3f{0, 0, 7}));
  EXPECT_TRUE(extent.bounds.max == (Vec3f{99, 49, 7}));
  EXPECT_TRUE(extent.has_integer_coordinates);
  EXPECT_FALSE(extent.contains({5, 5, 200.5F, {}}));
  EXPECT_EQ(make_far_outliers_finding(extent).kind, "far_outliers");
}

TEST(FarOutliers, StartAtAGapOfTheLongestSide) {
  EXPECT_EQ(measure_grid_with({{198, 0, 7, {}}}).outlier_count, 0);
  EXPECT_EQ(measure_grid_with({{199, 0, 7, {}}}).outlier_count, 1);
}

TEST(FarOutliers, DoNotIncludeASparseTail) {
  std::vector<Point> tail;
  for (float x = 150; x < 1e6F; x *= 1.5F) tail.push_back({x, 0, 7, {}});
  EXPECT_EQ(measure_grid_with(tail).outlier_count, 0);
}

TEST(FarOutliers, DoNotIncludeASecondObjectWithOverTwoPercentOfThePoints) {
  std::vector<Point> extra_points;
  for (float y = 0; y < 120; ++y) extra_points.push_back({1000, y, 7, {}});
  EXPECT_EQ(measure_grid_with(extra_points).outlier_count, 0);
  extra_points.push_back({0, 0, 1e6, {}});
  EXPECT_EQ(measure_grid_with(extra_points).outlier_count, 1);
}

}  // namespace
}  // namespace pcqa
