#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "core/search/nearest/correspondences.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/search/indexing.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

std::vector<std::uint32_t> find_ties_brute_force(std::span<const Point> cloud, const Point& query,
                                                 double tolerance) {
  std::vector<std::pair<double, std::uint32_t>> keys;
  for (const Point& point : cloud) {
    keys.emplace_back(precise_squared_distance(point, query), keys.size());
  }
  const std::size_t count = std::min(kMaxTies, keys.size());
  std::partial_sort(keys.begin(), keys.begin() + count, keys.end());
  std::vector<std::uint32_t> ties;
  for (std::size_t i = 0; i < count && keys[i].first <= keys[0].first + tolerance; ++i) {
    ties.push_back(keys[i].second);
  }
  return ties;
}

// Checks every `stride`-th query.
void expect_ties_equal_brute_force(const CloudIndex& queries, const CloudIndex& cloud,
                                   double tolerance, std::size_t stride = 1,
                                   const Workers& workers = test::get_workers()) {
  for (std::size_t tile = 0; tile < queries.tile_count(); ++tile) {
    const Correspondences found(queries, tile, cloud, workers, tolerance);
    for (std::size_t i = 0; i < found.size(); i += stride) {
      const Point& query = queries.points()[found.get_rank(i)];
      ASSERT_TRUE(std::ranges::equal(found.get_ties(i),
                                     find_ties_brute_force(cloud.points(), query, tolerance)));
    }
  }
}

// What a big-endian writer with a little-endian header produces.
Cloud swap_coordinate_bytes(Cloud cloud) {
  for (Point& point : cloud.points) {
    for (float Point::* axis : kAxes) {
      point.*axis = std::bit_cast<float>(std::byteswap(std::bit_cast<std::uint32_t>(point.*axis)));
    }
  }
  std::erase_if(cloud.points, [](const Point& point) {
    return !std::isfinite(point.x) || !std::isfinite(point.y) || !std::isfinite(point.z);
  });
  return cloud;
}

TEST(TieSearch, EqualsBruteForceForEveryShapeAndTolerance) {
  for (std::size_t shape = 0; shape < test::kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(test::kDegenerateShapes[shape]);
    const Cloud cloud = test::make_degenerate_cloud(shape, 600, 2);
    for (const std::size_t query_shape : {shape, test::kVoxelShell}) {
      const CloudIndex queries = test::build_index(test::make_degenerate_cloud(query_shape, 80, 1));
      for (const double tolerance : {0.0, 9e-8, 1.5}) {
        expect_ties_equal_brute_force(queries, test::build_index(cloud, SearchBackend::kPcl),
                                      tolerance);
        const CloudIndex index = test::build_index(cloud);
        test::for_each_instruction_set(
            [&] { expect_ties_equal_brute_force(queries, index, tolerance); });
      }
    }
  }
}

// The search estimates a radius from earlier queries. Holes make it too small, and then too large.
TEST(TieSearch, EqualsBruteForceWhereTheDistanceVaries) {
  for (const bool voxels : {true, false}) {
    const Cloud cloud = synthetic::generate_cloud({.points = 3000, .voxels = voxels});
    Cloud perforated = synthetic::keep_random(cloud, 0.6);
    const float frequency = 20 / synthetic::get_longest_extent(cloud);
    std::erase_if(perforated.points, [&](const Point& point) {
      return std::sin(frequency * point.x) * std::sin(frequency * point.y) > 0.4F;
    });
    const CloudIndex queries = test::build_index(cloud);
    const CloudIndex index = test::build_index(perforated);
    test::for_each_instruction_set([&] { expect_ties_equal_brute_force(queries, index, 0, 5); });
  }
}

TEST(TieSearch, EqualsBruteForceWithASharedTree) {
  for (const std::size_t shape : {test::kVoxelShell, test::kTiltedPlane}) {
    const CloudIndex cloud = test::build_index(test::make_degenerate_cloud(shape, 3000, 6));
    const CloudIndex shared(std::make_shared<MergedCloud>(cloud.cloud()), cloud);
    for (const double tolerance : {0.0, 0.5, 1.0})
      expect_ties_equal_brute_force(cloud, shared, tolerance, 23);
  }
}

TEST(TieSearch, EqualsBruteForceBetweenDistantSlantedPlanes) {
  const CloudIndex plane =
      test::build_index(test::make_degenerate_cloud(test::kTiltedPlane, 5000, 3));
  for (const double gap : {1e2, 1e4, 1e6}) {
    const CloudIndex facing = test::build_index(synthetic::transform(
        test::make_degenerate_cloud(test::kTiltedPlane, 5000, 4), 1, test::get_normal_offset(gap)));
    expect_ties_equal_brute_force(plane, facing, 0, 37);
    expect_ties_equal_brute_force(facing, plane, 9e-8, 37);
  }
}

// Returns how many times more work both directions take for 8 times the points. For a search that
// compares all pairs it is at least 64. The unit of work is a cancellation poll, which a traversal
// makes after each kLeavesPerCancellationCheck leaves.
double measure_work_growth(const std::function<std::array<Cloud, 2>(std::size_t)>& make_pair) {
  const auto count_polls = [&](std::size_t point_count) {
    const auto [first, second] = make_pair(point_count);
    const CloudIndex a = test::build_index(first);
    const CloudIndex b = test::build_index(second);
    std::atomic<std::size_t> poll_count = 0;
    WorkerPool pool(1);
    const Workers workers(pool, [&] {
      ++poll_count;
      return false;
    });
    expect_ties_equal_brute_force(a, b, 0, kMaxTilePoints, workers);
    expect_ties_equal_brute_force(b, a, 0, kMaxTilePoints, workers);
    return static_cast<double>(poll_count);
  };
  return count_polls(40'000) / count_polls(5000);
}

TEST(TieSearch, IsNotQuadraticOnByteSwappedCoordinates) {
  for (const std::size_t shape : {test::kVoxelShell, test::kTiltedPlane}) {
    const auto make_pair = [&](std::size_t point_count) {
      const Cloud cloud = test::make_degenerate_cloud(shape, point_count, 5);
      return std::array{cloud, swap_coordinate_bytes(cloud)};
    };
    EXPECT_LT(measure_work_growth(make_pair), 25);
  }
}

TEST(TieSearch, IsNotQuadraticBetweenSlantedPlanesAMillionSpacingsApart) {
  const auto make_pair = [](std::size_t point_count) {
    const Cloud plane = test::make_degenerate_cloud(test::kTiltedPlane, point_count, 7);
    return std::array{plane, synthetic::transform(plane, 1, test::get_normal_offset(1e6))};
  };
  EXPECT_LT(measure_work_growth(make_pair), 25);
}

TEST(TieSearch, EqualsBruteForceFromTheCentreOfASphere) {
  const CloudIndex sphere = test::build_index(test::make_sphere(20'000));
  for (const double scale : {1e-2, 1e-6, 1e-20}) {
    const CloudIndex centre = test::build_index(
        synthetic::transform(test::make_degenerate_cloud(test::kFloatVolume, 600, 8), scale, {}));
    for (const double tolerance : {0.0, 1e-4})
      expect_ties_equal_brute_force(centre, sphere, tolerance, 11);
  }
}

}  // namespace
}  // namespace pcqa
