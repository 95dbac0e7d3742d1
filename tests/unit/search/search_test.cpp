#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/base/error.h"
#include "core/search/cloud_index.h"
#include "core/search/nearest/tie_search.h"
#include "core/search/uniform_sample.h"
#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/search/brute_force.h"
#include "tests/unit/search/indexing.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

using test::build_index;
using test::expect_both_searches_equal_brute_force;
using test::get_normal_offset;
using test::kDegenerateShapes;
using test::kTiltedPlane;
using test::make_degenerate_cloud;
using test::Ranks;
using test::search_all;

TEST(Search, EqualsBruteForceForEveryPairOfShapes) {
  for (std::size_t from = 0; from < kDegenerateShapes.size(); ++from) {
    for (std::size_t to = 0; to < kDegenerateShapes.size(); ++to) {
      SCOPED_TRACE(std::string(kDegenerateShapes[from]) + " to " + kDegenerateShapes[to]);
      expect_both_searches_equal_brute_force(make_degenerate_cloud(from, 90, 1),
                                             make_degenerate_cloud(to, 700, 2), 81);
    }
  }
}

TEST(Search, EqualsBruteForceWithinOneCloudOfSeveralTiles) {
  for (std::size_t shape = 0; shape < kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(kDegenerateShapes[shape]);
    const Cloud cloud = make_degenerate_cloud(shape, 2500, 3);
    expect_both_searches_equal_brute_force(cloud, cloud, shape % 2 == 0 ? 81 : 9);
  }
}

TEST(Search, EqualsBruteForceWhereCandidatesAreTooManyToList) {
  for (const std::size_t shape : {1, 8, 12}) {
    SCOPED_TRACE(kDegenerateShapes[shape]);
    expect_both_searches_equal_brute_force(make_degenerate_cloud(0, 60, 4),
                                           make_degenerate_cloud(shape, 60'000, 5), 81);
  }
}

TEST(Search, EqualsBruteForceFromTheMiddleOfAHollowShape) {
  const Cloud shell = make_degenerate_cloud(2, 60'000, 7);
  const Cloud middle = synthetic::transform(make_degenerate_cloud(0, 300, 8), 0.01, {1, 0, 0});
  expect_both_searches_equal_brute_force(middle, shell, 81);
}

TEST(Search, EqualsBruteForceBetweenSlantedPlanesThatFaceEachOtherFromAfar) {
  const Cloud plane = make_degenerate_cloud(kTiltedPlane, 30'000, 9);
  for (const double gap : {1e2, 1e4, 1e6}) {
    const Cloud facing = synthetic::transform(make_degenerate_cloud(kTiltedPlane, 100, 10), 1,
                                              get_normal_offset(gap));
    expect_both_searches_equal_brute_force(facing, plane, 81);
  }
}

TEST(Search, EqualsBruteForceForATinyCloudAtTheCentreOfASphere) {
  const Cloud centre =
      synthetic::transform(make_degenerate_cloud(test::kFloatVolume, 150, 15), 1e-6, {});
  expect_both_searches_equal_brute_force(centre, test::make_sphere(20'000), 81);
}

TEST(Search, PollsForCancellationWithinOneGroup) {
  const CloudIndex sphere = build_index(test::make_sphere(20'000));
  const CloudIndex centre =
      build_index(synthetic::transform(make_degenerate_cloud(test::kFloatVolume, 4, 15), 1e-9, {}));
  WorkerPool pool(1);
  const Workers cancelled(pool, [] { return true; });
  const auto search = sphere.create_search(centre, {.k = 81, .workers = &cancelled});
  TieSearch tie_search(sphere, centre, 0, cancelled);
  centre.for_each_group(0, [&](const QueryGroup& group) {
    EXPECT_THROW(search->find(group), Cancelled);
    EXPECT_THROW(tie_search.find(group), Cancelled);
  });
}

TEST(Search, ReturnsTheSameNeighboursForAnyDensityHints) {
  const CloudIndex cloud = build_index(make_degenerate_cloud(kTiltedPlane, 3000, 16));
  constexpr std::array kHints{0.0F, 1e-35F, 1.0F, 25.0F, 30.0F, 1e4F, 1e38F, Aabbf::kInfinity};
  std::mt19937 random(1);
  test::for_each_instruction_set([&] {
    const auto expected = search_all(cloud, cloud, 81);
    const auto search = cloud.create_search(cloud, {81});
    cloud.for_each_group(0, [&](const QueryGroup& group) {
      std::array<float, kMaxLanes> hints{};
      const std::size_t choice_count = 1 + random() % kHints.size();
      for (float& hint : hints) hint = kHints[random() % choice_count];
      search->set_density_hints(hints);
      const Neighbours found = search->find(group);
      for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
        for (std::size_t j = 0; j < 81; ++j)
          ASSERT_EQ(found.get_rank(j, lane), expected[group.ranks[lane]][j]);
      }
    });
  });
}

// The wall's ranks lie between those of neighbouring points on the line, which makes the range of
// the candidates' ranks too wide for a bitmap.
TEST(Search, EqualsBruteForceWhereNeighboursHaveDistantRanks) {
  Cloud line;
  for (int i = -100; i < 100; ++i) line.points.push_back({0.5F + static_cast<float>(i), 0, 0, {}});
  Cloud cloud = line;
  for (int y = 0; y < 500; ++y) {
    for (int z = 0; z < 500; ++z)
      cloud.points.push_back({0, static_cast<float>(5000 + y), static_cast<float>(z), {}});
  }
  expect_both_searches_equal_brute_force(cloud, line, 20);
}

// Keys hold integer distances exactly only up to some size.
TEST(Search, EqualsBruteForceOnVoxelGridsOfAnyStep) {
  for (const double step : {3, 9, 15, 21, 27, 255, 1001}) {
    const Cloud cloud = synthetic::transform(make_degenerate_cloud(0, 1500, 11), step, {});
    expect_both_searches_equal_brute_force(cloud, cloud, 81);
  }
}

RC_GTEST_PROP(Search, EqualsBruteForceForAnySizeAndK, (unsigned seed)) {
  const auto generate_in_range = [](std::size_t low, std::size_t high) {
    return *rc::gen::resize(100, rc::gen::inRange(low, high + 1));
  };
  const std::size_t shape = generate_in_range(0, kDegenerateShapes.size() - 1);
  const Cloud queries = make_degenerate_cloud(shape, generate_in_range(1, 200), seed);
  const Cloud cloud = make_degenerate_cloud(shape, generate_in_range(1, 1200), seed + 1);
  expect_both_searches_equal_brute_force(
      queries, cloud, generate_in_range(1, generate_in_range(1, kMaxNeighbours)));
  RC_ASSERT(!testing::Test::HasFailure());
}

TEST(Search, AgreesWithPclOnALargerSyntheticCloud) {
  const CloudIndex queries =
      build_index(synthetic::generate_cloud({.points = 20'000, .voxels = false}));
  const Cloud moved = synthetic::generate_cloud({.points = 30'000, .frame = 5, .voxels = false});
  EXPECT_TRUE(search_all(queries, build_index(moved), 81) ==
              search_all(queries, build_index(moved, SearchBackend::kPcl), 81));
}

TEST(Index, HoldsEachPointOnceInTightBoxesAndWithinItsMemoryBound) {
  for (std::size_t shape = 0; shape < kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(kDegenerateShapes[shape]);
    const CloudIndex index = build_index(make_degenerate_cloud(shape, 80'000, 6));
    const Tree& tree = index.tree();
    Ranks all(index.points().size());
    std::ranges::iota(all, 0);
    Ranks indexed(tree.ranks.begin(), tree.ranks.end());
    std::ranges::sort(indexed);
    EXPECT_TRUE(indexed == all);
    for (const Node& node : tree.nodes) {
      Aabbf box;
      for (const std::uint32_t rank : tree.get_ranks(node)) box.extend(index.points()[rank]);
      ASSERT_TRUE(box.min == node.box.min && box.max == node.box.max);
    }
    EXPECT_LE(
        all.size() * (sizeof(Point) + sizeof(std::uint32_t)) + tree.nodes.size() * sizeof(Node),
        CloudIndex::estimate_resident_bytes(all.size(), false, SearchBackend::kSimd));
  }
}

// The minimum distance to a node's points in float, and the index's bound on it.
std::pair<float, float> get_distance_and_bound(const CloudIndex& index, const Node& node,
                                               const Point& query) {
  float nearest = Aabbf::kInfinity;
  for (const std::uint32_t rank : index.tree().get_ranks(node))
    nearest = std::min(nearest, squared_distance(index.points()[rank], query));
  Aabbf at_query;
  at_query.extend(query);
  return {nearest, index.refine_lower_bound(squared_distance(node.box, at_query), node, query)};
}

TEST(Index, LowerBoundNeverExceedsTheNearestPointDistance) {
  for (std::size_t shape = 0; shape < kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(kDegenerateShapes[shape]);
    const CloudIndex index = build_index(make_degenerate_cloud(shape, 2000, 12));
    for (std::size_t from = 0; from < kDegenerateShapes.size(); ++from) {
      for (const Point& query : make_degenerate_cloud(from, 6, 13).points) {
        for (const Node& node : index.tree().nodes) {
          const auto [nearest, bound] = get_distance_and_bound(index, node, query);
          ASSERT_LE(bound, nearest);
        }
      }
    }
  }
}

TEST(Index, BoundsTheDistanceToAFarSlantedPlaneTightly) {
  const CloudIndex index = build_index(make_degenerate_cloud(kTiltedPlane, 2000, 12));
  const auto [nearest, bound] =
      get_distance_and_bound(index, index.tree().root(), {-3000, 6000, 10'000, {}});
  EXPECT_LE(bound, nearest);
  EXPECT_NEAR(std::sqrt(bound), std::sqrt(nearest), 0.01);  // The axis-aligned box is 20 nearer.
}

TEST(UniformSample, SamplesEachRegionProportionally) {
  const CloudIndex cloud = build_index(synthetic::generate_cloud({.points = 60'000}));
  const CloudIndex sample =
      sample_uniformly(cloud, cloud.points().size() / 20, test::get_workers());
  ASSERT_EQ(sample.points().size(), cloud.points().size() / 20);
  const auto count_below = [](const CloudIndex& index, float height) {
    const auto points = index.points();
    return std::ranges::count_if(points, [&](const Point& p) { return p.y < height; });
  };
  for (float height = 0; height < cloud.cloud().bounds.max[1]; height += 25) {
    EXPECT_NEAR(count_below(sample, height), count_below(cloud, height) / 20.0, 12);
  }
}

TEST(InstructionSets, RejectsAnUnknownName) {
  EXPECT_THROW(limit_instruction_set("AVX-1024"), InputError);
}

}  // namespace
}  // namespace pcqa
