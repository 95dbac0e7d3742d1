#include "core/search/neighbour_cache.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "tests/unit/search/indexing.h"
#include "tests/unit/support/degenerate_clouds.h"
#include "tests/unit/support/scoring.h"

namespace pcqa {
namespace {

constexpr std::size_t kCachedNeighbours = 21;

// Returns the ranks of all neighbours, from the first `max_groups` groups of each tile.
std::vector<std::uint32_t> search_with_cache(const CloudIndex& cloud, NeighbourCache* cache,
                                             std::size_t max_groups = SIZE_MAX) {
  std::vector<std::uint32_t> ranks;
  std::vector<std::uint32_t> table;
  CachedSearch search(cloud, cloud, {kCachedNeighbours}, cache);
  for (std::size_t tile = 0; tile < cloud.tile_count(); ++tile) {
    search.start_tile(tile);
    std::size_t group_count = 0;
    cloud.for_each_group(tile, [&](const QueryGroup& group) {
      if (group_count++ >= max_groups) return;
      const Neighbours found = search.find(group);
      const std::span found_ranks(found.ranks, found.point_count);
      if (found.has_new_points) table.assign_range(found_ranks);
      ASSERT_TRUE(std::ranges::equal(table, found_ranks));
      for (std::size_t j = 0; j < kCachedNeighbours; ++j) {
        for (std::size_t lane = 0; lane < found.lanes; ++lane) {
          ranks.push_back(found.get_rank(j, lane));
          ASSERT_TRUE(found.get_point(j, lane) == cloud.points()[ranks.back()]);
        }
      }
    });
  }
  return ranks;
}

TEST(NeighbourCache, ReplaysTheSearchResultsWithinAnyBudget) {
  for (std::size_t shape = 0; shape < test::kDegenerateShapes.size(); ++shape) {
    SCOPED_TRACE(test::kDegenerateShapes[shape]);
    const CloudIndex cloud = test::build_index(test::make_degenerate_cloud(shape, 4500, 1));
    const auto expected = search_with_cache(cloud, nullptr);
    for (const std::uint64_t budget_bytes : {1, 150'000, 1'000'000'000}) {
      NeighbourCache cache(cloud, kCachedNeighbours, budget_bytes);
      EXPECT_TRUE(search_with_cache(cloud, &cache) == expected);
      EXPECT_TRUE(search_with_cache(cloud, &cache) == expected);
      EXPECT_LE(cache.count_cached_queries() * kCachedNeighbours * 2, budget_bytes);
    }
  }
}

TEST(NeighbourCache, HoldsAllOfASurfaceOrThePartThatFits) {
  const CloudIndex cloud =
      test::build_index(test::make_degenerate_cloud(test::kTiltedPlane, 20'000, 2));
  const std::uint64_t max_bytes =
      NeighbourCache::estimate_max_bytes(cloud.points().size(), kCachedNeighbours);
  test::for_each_instruction_set([&] {
    NeighbourCache full(cloud, kCachedNeighbours, max_bytes);
    NeighbourCache partial(cloud, kCachedNeighbours, max_bytes / 3);
    EXPECT_TRUE(search_with_cache(cloud, &full) == search_with_cache(cloud, &partial));
    EXPECT_EQ(full.count_cached_queries(), cloud.points().size());
    EXPECT_GT(partial.count_cached_queries(), cloud.points().size() / 4);
    EXPECT_LT(partial.count_cached_queries(), cloud.points().size());
  });
}

// As after a cancelled request.
TEST(NeighbourCache, ContinuesATileThatWasRecordedInPart) {
  const CloudIndex cloud =
      test::build_index(test::make_degenerate_cloud(test::kVoxelShell, 6000, 3));
  NeighbourCache cache(cloud, kCachedNeighbours, UINT64_MAX);
  search_with_cache(cloud, &cache, 5);
  const auto expected = search_with_cache(cloud, nullptr);
  EXPECT_TRUE(search_with_cache(cloud, &cache) == expected);
  EXPECT_TRUE(search_with_cache(cloud, &cache) == expected);
}

}  // namespace
}  // namespace pcqa
