#include <gmock/gmock.h>

#include <algorithm>
#include <vector>

#include "core/metrics/prepared_cloud.h"
#include "core/metrics/traversal_order/traversal_search.h"
#include "tests/unit/baselines/reference_implementation.h"
#include "tests/unit/metrics/helpers.h"

namespace pcqa::test {
namespace {

PreparedCloud prepare_cloud(const Cloud& cloud) {
  return {merge_duplicates(cloud, get_workers(), FileOrder::kKeep), SearchBackend::kSimd};
}

// Checks the first lane of every `step`th group, and the last.
void expect_traversal_order(const Cloud& cloud, const Cloud& queries, TieOrder order, std::size_t k,
                            std::size_t step = 1) {
  PreparedCloud prepared = prepare_cloud(cloud);
  PreparedCloud prepared_queries = prepare_cloud(queries);
  const bool is_pcqm = order == TieOrder::kPcqm;
  const SortedPoints points =
      is_pcqm ? get_unmerged_points(prepared.cloud()) : get_merged_points(prepared.cloud());
  const ReferenceTree expected_tree(is_pcqm ? std::span(cloud.points) : points.points, is_pcqm);
  const auto to_input_index = [&](std::uint32_t index) {
    return static_cast<int>(is_pcqm ? prepared.cloud().file_indices[index] : index);
  };

  const auto tree = prepared.get_traversal_tree(order, get_workers());
  const CloudIndex& query_index = prepared_queries.get_index(get_workers());
  std::size_t group_count = 0;
  for (std::size_t tile = 0; tile < query_index.tile_count(); ++tile) {
    TraversalSearch search(prepared.get_index(get_workers()), points, tree.get(), query_index, k,
                           get_workers());
    query_index.for_each_group(tile, [&](const QueryGroup& group) {
      if (group_count++ % step != 0) return;
      std::array<std::uint32_t, kMaxLanes> nearest{};
      const Neighbours neighbours = search.find_neighbours(group, nearest).value();
      for (const std::size_t lane : {0UZ, group.ranks.size() - 1}) {
        std::vector<int> expected = expected_tree.find_nearest(group.points[lane], k);
        ASSERT_EQ(to_input_index(nearest[lane]), expected.front());
        std::vector<int> found;
        for (std::size_t j = 0; j < k; ++j)
          found.push_back(to_input_index(neighbours.get_rank(j, lane)));
        std::ranges::sort(found);
        std::ranges::sort(expected);
        ASSERT_EQ(found, expected);
      }
    });
  }
}

TEST(TraversalOrder, EqualsAnUnprunedTraversalOnEveryShape) {
  for (const char* shape : kDegenerateShapes) {
    SCOPED_TRACE(shape);
    for (const TieOrder order : {TieOrder::kPcqm, TieOrder::kPcError}) {
      expect_traversal_order(make_shape(shape, 900, 1), make_shape(shape, 300, 2), order, 20);
      expect_traversal_order(make_shape(shape, 400, 1), make_shape("voxel shell", 100, 2), order,
                             31);
    }
  }
}

TEST(TraversalOrder, BuildsTheTreeOnlyIfATieSpansTheLastNeighbour) {
  const auto count_tree_requests = [](const char* shape) {
    PreparedCloud cloud = prepare_cloud(make_shape(shape, 5000, 1));
    const CloudIndex& index = cloud.get_index(get_workers());
    std::vector<int> completions(index.tile_count());
    const auto search_tile = [&](std::size_t tile, const TraversalTree* tree) {
      TraversalSearch search(index, get_merged_points(cloud.cloud()), tree, index, 20,
                             get_workers());
      bool is_complete = true;
      index.for_each_group(tile, [&](const QueryGroup& group) {
        is_complete = is_complete && search.find_neighbours(group).has_value();
      });
      completions[tile] += is_complete ? 1 : 0;
      return is_complete;
    };
    int request_count = 0;
    const auto get_tree = [&] {
      ++request_count;
      return cloud.get_traversal_tree(TieOrder::kPcError, get_workers());
    };
    process_tiles_with_lazy_tree(index.tile_count(), search_tile, get_tree, get_workers());
    EXPECT_THAT(completions, testing::Each(1));
    return request_count;
  };
  EXPECT_EQ(count_tree_requests("float volume"), 0);
  EXPECT_EQ(count_tree_requests("voxel shell"), 1);
}

TEST(TraversalOrder, IsTheSameWhenTheTreeIsBuiltInParallel) {
  const Cloud cloud = make_shape("voxel solid", 70'000, 1);
  expect_traversal_order(cloud, cloud, TieOrder::kPcqm, 20, 200);
}

TEST(TraversalOrder, HandlesMoreDuplicatesThanItListsAndASingleLeaf) {
  Cloud cloud = make_shape("voxel shell", 300, 1);
  cloud.points.insert(cloud.points.begin() + 100, 3000, Point{1, 1, 1, {}});
  expect_traversal_order(cloud, make_shape("voxel solid", 300, 2), TieOrder::kPcqm, 20);
  expect_traversal_order(make_shape("voxel solid", 9, 1), make_shape("voxel solid", 50, 2),
                         TieOrder::kPcqm, 4);
}

}  // namespace
}  // namespace pcqa::test
