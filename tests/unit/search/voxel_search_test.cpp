#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <cmath>
#include <random>

#include "core/search/cloud_index.h"
#include "tests/synthetic/distortions.h"
#include "tests/unit/search/brute_force.h"
#include "tests/unit/search/indexing.h"

namespace pcqa {
namespace {

// A wavy surface without gaps, of `layer_count` voxels in each column.
Cloud make_voxel_surface(int width, int height, int layer_count = 1) {
  Cloud cloud;
  for (int x = 0; x < width; ++x) {
    for (int y = 0; y < height; ++y) {
      const float z = std::round(3 * std::sin(0.2F * x) + 0.4F * y);
      for (int layer = 0; layer < layer_count; ++layer)
        cloud.points.push_back({static_cast<float>(x), static_cast<float>(y), z + layer, {}});
    }
  }
  return cloud;
}

// Every `spacing`-th position on each axis, plus `phase`.
Cloud snap_to_grid(Cloud cloud, float spacing, const Vec3f& phase) {
  for (Point& point : cloud.points) {
    for (std::size_t axis = 0; axis < 3; ++axis)
      point.*kAxes[axis] = std::round(point.*kAxes[axis] / spacing) * spacing + phase[axis];
  }
  return cloud;
}

void expect_voxel_search_equals_brute_force(const Cloud& queries, const Cloud& cloud,
                                            std::size_t k) {
  ASSERT_TRUE(test::build_index(cloud).voxel_spacing());
  test::expect_both_searches_equal_brute_force(queries, cloud, k);
}

TEST(VoxelSpacing, IsThatOfADenseIntegerGrid) {
  const Cloud surface = make_voxel_surface(60, 60);
  const auto get_spacing = [&](double scale, const Vec3d& offset) {
    return test::build_index(synthetic::transform(surface, scale, offset)).voxel_spacing();
  };
  EXPECT_EQ(get_spacing(1, {}), 1);
  EXPECT_EQ(get_spacing(4, {1, -2, 7}), 4);
  EXPECT_EQ(get_spacing(16, {-1'000'001, 0, 0}), 16);
  EXPECT_EQ(get_spacing(1, {0.5, 0, 0}), std::nullopt);
  EXPECT_EQ(get_spacing(5, {}), std::nullopt);
  EXPECT_EQ(get_spacing(64, {}), std::nullopt);
  EXPECT_EQ(get_spacing(1, {0, 0, 1 << 23}), std::nullopt);
}

TEST(VoxelSearch, EqualsBruteForceWithinOneCloud) {
  const Cloud surface = make_voxel_surface(70, 45);
  for (const std::size_t k : {1, 9, 81, 256})
    expect_voxel_search_equals_brute_force(surface, surface, k);
}

TEST(VoxelSearch, EqualsBruteForceOnCoarserGridsOfAnyPhase) {
  const Cloud queries = synthetic::transform(make_voxel_surface(50, 40), 1, {30, 30, 12});
  for (const float spacing : {2.0F, 4.0F, 8.0F, 16.0F}) {
    SCOPED_TRACE(spacing);
    const Cloud grid = synthetic::transform(make_voxel_surface(40, 40), spacing, {-3, 1, -6});
    expect_voxel_search_equals_brute_force(queries, grid, 81);
  }
}

TEST(VoxelSearch, EqualsBruteForceNearTheLargestCoordinates) {
  constexpr double kOffset = (1 << 22) - 100;
  const Cloud surface =
      synthetic::transform(make_voxel_surface(40, 40), 1, {kOffset, -kOffset, kOffset});
  expect_voxel_search_equals_brute_force(surface, surface, 81);
}

TEST(VoxelSearch, EqualsBruteForceAcrossHolesAndBesideStrayPoints) {
  const Cloud queries = make_voxel_surface(80, 60);
  Cloud cloud = queries;
  std::erase_if(cloud.points, [](const Point& p) { return std::hypot(p.x - 40, p.y - 30) < 14; });
  for (const float z : {30.0F, 90.0F, 400.0F}) cloud.points.push_back({20, 20, z, {}});
  expect_voxel_search_equals_brute_force(queries, cloud, 81);
  expect_voxel_search_equals_brute_force(cloud, cloud, 81);
}

// Most points of each slab are far from the queries, so the candidates come from the tree.
TEST(VoxelSearch, EqualsBruteForceOnATallWall) {
  Cloud wall = make_voxel_surface(40, 1500);
  for (Point& point : wall.points)
    point = {point.x, point.z - std::round(0.4F * point.y), point.y, {}};
  Cloud queries = wall;
  std::erase_if(queries.points, [](const Point& p) { return p.z < 700 || p.z > 710; });
  expect_voxel_search_equals_brute_force(queries, wall, 81);
}

RC_GTEST_PROP(VoxelSearch, EqualsBruteForceForAnyGridAndK, (unsigned seed)) {
  const auto generate_in_range = [](int low, int high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
  };
  Cloud queries = make_voxel_surface(generate_in_range(1, 30), generate_in_range(1, 20),
                                     generate_in_range(1, 2));
  const Vec3f phase = vec3_cast<float>(
      Vec3<int>{generate_in_range(-3, 3), generate_in_range(-3, 3), generate_in_range(-9, 9)});
  const Cloud cloud =
      snap_to_grid(make_voxel_surface(generate_in_range(1, 50), generate_in_range(1, 40),
                                      generate_in_range(1, 4)),
                   static_cast<float>(1 << generate_in_range(0, 3)), phase);
  std::mt19937 random(seed);
  std::ranges::shuffle(queries.points, random);
  queries.points.resize(queries.points.size() - random() % queries.points.size() / 2);
  test::expect_both_searches_equal_brute_force(
      queries, cloud, generate_in_range(1, generate_in_range(1, kMaxNeighbours)));
  RC_ASSERT(!testing::Test::HasFailure());
}

}  // namespace
}  // namespace pcqa
