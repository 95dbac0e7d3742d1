#include "core/integrity/viewing_grid.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>

#include "tests/synthetic/generator.h"
#include "tests/unit/support/data.h"

namespace pcqa {
namespace {

using test::get_workers;

ViewingGrid make_grid(const MergedCloud& cloud, std::uint32_t resolution) {
  return {compute_inlier_extent(cloud.points, cloud.bounds, cloud.has_integer_coordinates,
                                get_workers()),
          resolution};
}

TEST(ViewingGrid, AveragesThePointsOfEachVoxel) {
  // More points than one chunk holds.
  Cloud source = synthetic::generate_cloud({.points = 80'000});
  for (const Point& point : source.points) source.reflectance.push_back(point.y);
  const MergedCloud cloud = merge_duplicates(source, get_workers());
  const auto resolution = static_cast<std::uint32_t>(cloud.bounds.get_longest_extent() / 4);
  const auto get_voxel = [&](const Point& point) {
    const Vec3f offset = get_position(point) - cloud.bounds.min;
    return std::array{int(offset.x) / 4, int(offset.y) / 4, int(offset.z) / 4};
  };
  struct Sums {
    double count, x, green;
  };
  std::map<std::array<int, 3>, Sums> expected;
  for (const Point& point : cloud.points) {
    Sums& sums = expected[get_voxel(point)];
    sums = {sums.count + 1, sums.x + point.x, sums.green + point.colour.g};
  }

  const MergedCloud resampled = make_grid(cloud, resolution).resample(cloud, get_workers());
  ASSERT_EQ(resampled.points.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const Point& point = resampled.points[i];
    const Sums& sums = expected.at(get_voxel(point));
    ASSERT_NEAR(point.x, sums.x / sums.count, 1e-4);
    ASSERT_NEAR(point.colour.g, sums.green / sums.count, 0.5001);
    ASSERT_NEAR(resampled.reflectance.at(i), point.y, 1e-3);
  }
}

TEST(ViewingGrid, ASmallResolutionIsABitDepthAndAFineOneChangesNothing) {
  const MergedCloud cloud =
      merge_duplicates(synthetic::generate_cloud({.points = 20'000}), get_workers());
  EXPECT_EQ(make_grid(cloud, 5).resample(cloud, get_workers()).points,
            make_grid(cloud, 32).resample(cloud, get_workers()).points);
  EXPECT_TRUE(make_grid(cloud, 32).is_coarser_than_reference());
  EXPECT_FALSE(make_grid(cloud, 1024).is_coarser_than_reference());
}

}  // namespace
}  // namespace pcqa
