#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <random>

#include "core/cloud/colour.h"
#include "core/cloud/deduplicate.h"
#include "core/cloud/pcl_cloud.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

TEST(MergeDuplicates, RoundsHalvesUpAndRecordsTheFloor) {
  Cloud cloud;
  cloud.points = {
      {1, 2, 3, {10, 0, 255, 0}}, {-0.0F, 0, 0, {}}, {1, 2, 3, {11, 2, 254, 0}}, {0, 0, 0, {}}};
  cloud.normals = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {0, 0, -1}};
  const MergedCloud merged = merge_duplicates(cloud, test::get_workers());
  ASSERT_EQ(merged.points.size(), 2);
  EXPECT_EQ(merged.duplicates, 2);
  EXPECT_TRUE(merged.points[1] == (Point{1, 2, 3, {11, 1, 255, 0}}));
  ASSERT_EQ(merged.duplicate_groups.size(), 2);
  EXPECT_EQ(merged.duplicate_groups[1].rank, 1);
  EXPECT_EQ(merged.duplicate_groups[1].point_count, 2);
  EXPECT_TRUE(merged.duplicate_groups[1].floored_colour == (Colour{10, 1, 254, 0}));
  EXPECT_EQ(merged.normals, (LargeArray<Normal>{{0, 1, 0}, {1, 0, 0}}));
  EXPECT_TRUE(merged.has_integer_coordinates);
}

TEST(MergeDuplicates, AveragesReflectanceAndCanRestoreTheFileOrder) {
  Cloud cloud;
  cloud.points = {{1, 2, 3, {10, 0, 0, 0}}, {0, 0, 0, {}}, {1, 2, 3, {11, 0, 0, 0}}};
  cloud.normals = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  cloud.reflectance = {4, 9, 7};
  EXPECT_EQ(merge_duplicates(cloud, test::get_workers()).reflectance, (LargeArray<float>{9, 5.5}));
  cloud.has_integer_reflectance = true;
  const MergedCloud merged = merge_duplicates(cloud, test::get_workers(), FileOrder::kKeep);
  EXPECT_EQ(merged.reflectance, (LargeArray<float>{9, 5}));
  EXPECT_EQ(merged.file_indices, (LargeArray<std::uint32_t>{1, 0, 2}));
  EXPECT_EQ(merged.unmerged_offsets, (LargeArray<std::uint32_t>{0, 1, 3}));
  const Cloud restored = restore_file_order(merged);
  EXPECT_EQ(restored.points, cloud.points);
  EXPECT_EQ(restored.normals, cloud.normals);
  EXPECT_EQ(restored.reflectance, cloud.reflectance);
}

TEST(MergeDuplicates, CollapsesMillionsOfOnePoint) {
  Cloud cloud;
  cloud.points.resize(2'000'000);
  std::ranges::fill(cloud.points, Point{0.5F, 1, 1, {200, 100, 50, 0}});
  const MergedCloud merged = merge_duplicates(std::move(cloud), test::get_workers());
  ASSERT_EQ(merged.points.size(), 1);
  EXPECT_EQ(merged.duplicates, 1'999'999);
  EXPECT_TRUE(merged.points[0].colour == (Colour{200, 100, 50, 0}));
  EXPECT_FALSE(merged.has_integer_coordinates);
}

TEST(MergeDuplicates, EqualsAnOrderedMapOnEveryShape) {
  for (std::size_t shape = 0; shape < test::kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(test::kDegenerateShapes[shape]);
    // The larger size has a slice long enough to be sorted by the whole pool.
    const Cloud cloud = test::make_degenerate_cloud(shape, shape == 7 ? 150'000 : 10'000, 1);
    std::map<std::array<float, 3>, std::pair<double, double>> reds;
    for (const Point& p : cloud.points) {
      auto& [sum, count] = reds[{p.x, p.y, p.z}];
      sum += p.colour.r;
      ++count;
    }
    const MergedCloud merged = merge_duplicates(cloud, test::get_workers());
    EXPECT_TRUE(std::ranges::equal(reds, merged.points, [](const auto& entry, const Point& p) {
      return entry.first == std::array{p.x, p.y, p.z} &&
             p.colour.r == std::round(entry.second.first / entry.second.second);
    }));
  }
}

TEST(MergeDuplicates, SortsCoordinatesOfEveryMagnitudeStably) {
  // Each radix pass separates only a few exponents, so the recursion is deep on every axis.
  std::mt19937 random(1);
  const auto draw_coordinate = [&](unsigned exponent_count) {
    return std::ldexp(random() % 2 == 0 ? 1.0F : -1.0F,
                      127 - static_cast<int>(random() % exponent_count * (276 / exponent_count)));
  };
  for (const std::size_t count : {5'000, 70'000}) {
    Cloud cloud;
    for (std::size_t i = 0; i < count; ++i)
      cloud.points.push_back({draw_coordinate(6), draw_coordinate(12), draw_coordinate(276), {}});
    LargeArray<std::uint32_t> expected(count);
    std::ranges::iota(expected, 0);
    std::ranges::stable_sort(expected, {}, [&](std::uint32_t i) {
      return std::array{cloud.points[i].x, cloud.points[i].y, cloud.points[i].z};
    });
    EXPECT_TRUE(merge_duplicates(cloud, test::get_workers(), FileOrder::kKeep).file_indices ==
                expected);
  }
}

TEST(Colour, YCbCrRoundsAndClamps) {
  EXPECT_TRUE(to_ycbcr(Colour{255, 255, 255, 0}) == (Colour{255, 128, 128, 0}));
  EXPECT_TRUE(to_ycbcr(Colour{255, 0, 0, 0}) == (Colour{54, 99, 255, 0}));
  EXPECT_TRUE(to_ycbcr(Colour{0, 0, 255, 7}) == (Colour{18, 255, 116, 0}));
  EXPECT_TRUE(to_ycbcr(Colour{0, 255, 255, 0}) == (Colour{201, 157, 0, 0}));
}

TEST(PclCloud, ScoresLikeTheSamePointsInACloud) {
  const Cloud reference = test::make_degenerate_cloud(3, 500, 1);
  const Cloud distorted = test::make_degenerate_cloud(3, 500, 2);
  pcl::PointCloud<pcl::PointXYZRGB> points;
  for (const Point& p : distorted.points)
    points.emplace_back(p.x, p.y, p.z, p.colour.r, p.colour.g, p.colour.b);
  points.emplace_back(NAN, 0.0F, 0.0F);
  EXPECT_EQ(from_pcl(points).dropped, 1);
  EXPECT_EQ(test::get_predictor_values(test::score_pair(reference, from_pcl(points))),
            test::get_predictor_values(test::score_pair(reference, distorted)));
}

TEST(PclCloud, TakesOnlyWhatThePointTypeHas) {
  pcl::PointCloud<pcl::PointNormal> points;
  points.emplace_back(1.0F, 2.0F, 3.0F, 0.0F, 1.0F, 0.0F);
  const Cloud cloud = from_pcl(points);
  EXPECT_FALSE(cloud.has_colour);
  EXPECT_EQ(cloud.normals, (LargeArray<Normal>{{0, 1, 0}}));
}

}  // namespace
}  // namespace pcqa
