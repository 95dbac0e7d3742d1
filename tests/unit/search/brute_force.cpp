#include "tests/unit/search/brute_force.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <tuple>

#include "tests/unit/search/indexing.h"
#include "tests/unit/support/scoring.h"

namespace pcqa::test {
namespace {

Ranks search_brute_force(std::span<const Point> cloud, const Point& query, std::size_t k) {
  std::vector<std::tuple<float, float, float, float, std::uint32_t>> all;
  for (const Point& p : cloud)
    all.emplace_back(squared_distance(p, query), p.x, p.y, p.z, all.size());
  std::partial_sort(all.begin(), all.begin() + k, all.end());
  Ranks nearest;
  for (std::size_t j = 0; j < k; ++j) nearest.push_back(std::get<4>(all[j]));
  return nearest;
}

}  // namespace

std::vector<Ranks> search_all(const CloudIndex& queries, const CloudIndex& cloud, std::size_t k) {
  std::vector<Ranks> lists(queries.points().size());
  for (std::size_t tile = 0; tile < queries.tile_count(); ++tile) {
    const auto search = cloud.create_search(queries, {k});
    Ranks previous_table;
    queries.for_each_group(tile, [&](const QueryGroup& group) {
      const Neighbours found = search->find(group);
      const std::span table(found.ranks, found.point_count);
      if (found.has_new_points) previous_table.assign_range(table);
      ASSERT_TRUE(std::ranges::equal(table, previous_table));
      for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
        for (std::size_t j = 0; j < k; ++j) {
          lists[group.ranks[lane]].push_back(found.get_rank(j, lane));
          ASSERT_TRUE(found.get_point(j, lane) == cloud.points()[found.get_rank(j, lane)]);
        }
      }
    });
  }
  return lists;
}

void expect_both_searches_equal_brute_force(const Cloud& query_cloud, const Cloud& cloud,
                                            std::size_t k) {
  const CloudIndex queries = build_index(query_cloud);
  const CloudIndex index = build_index(cloud);
  k = std::min(k, index.points().size());
  std::vector<Ranks> expected;
  for (const Point& query : queries.points())
    expected.push_back(search_brute_force(index.points(), query, k));
  EXPECT_TRUE(search_all(queries, build_index(cloud, SearchBackend::kPcl), k) == expected);
  for_each_instruction_set([&] { EXPECT_TRUE(search_all(queries, index, k) == expected); });
}

}  // namespace pcqa::test
