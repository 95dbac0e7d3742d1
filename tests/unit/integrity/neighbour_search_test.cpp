#include "core/integrity/neighbour_search.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "tests/synthetic/distortions.h"
#include "tests/synthetic/generator.h"
#include "tests/unit/support/data.h"
#include "tests/unit/support/scoring.h"

namespace pcqa::integrity {
namespace {

// Visits every point, in the order of a nearest-first traversal.
struct ExhaustivePolicy {
  double compute_lower_bound(const Node& node) const {
    return precise_squared_distance(query, node.box);
  }
  static bool should_visit(double /*bound*/) { return true; }
  void visit_leaf(const Node& leaf) {
    for (const std::uint32_t rank : cloud.tree().get_ranks(leaf)) {
      const Point& point = cloud.points()[rank];
      visited.push_back({&point, precise_squared_distance(query, point)});
    }
  }

  const CloudIndex& cloud;
  Point query;
  std::vector<Neighbour> visited{};
};

std::vector<Neighbour> find_exhaustively(const CloudIndex& cloud,
                                         std::span<const Point* const> queries, std::size_t count) {
  std::vector<Neighbour> neighbours;
  for (const Point* query : queries) {
    ExhaustivePolicy policy{cloud, *query};
    traverse_nearest_first(cloud.tree(), cloud.tree().root(), policy);
    std::ranges::stable_sort(policy.visited, {}, &Neighbour::squared_distance);
    neighbours.append_range(std::span(policy.visited).first(count));
  }
  return neighbours;
}

CloudIndex index_cloud(Cloud cloud) {
  const Workers& workers = test::get_workers();
  return {merge_duplicates(std::move(cloud), workers), SearchBackend::kSimd, workers};
}

TEST(RuleSearches, EachLaneFindsTheNeighboursOfItsOwnTraversal) {
  for (const bool voxels : {true, false}) {
    const Cloud original = synthetic::generate_cloud({.points = 2000, .voxels = voxels});
    const CloudIndex reference = index_cloud(original);
    // With voxels, most queries have several nearest points.
    const CloudIndex distorted = index_cloud(synthetic::compress(original, 2));
    const std::vector<const Point*> queries = sample_points(reference, 501);
    const auto nearest = find_exhaustively(distorted, queries, 1);
    const auto surface = find_exhaustively(reference, queries, kSurfacePointCount);
    test::for_each_instruction_set([&] {
      EXPECT_TRUE(find_distorted_matches(reference, distorted, queries) == nearest);
      EXPECT_TRUE(find_surface_points(reference, queries) == surface);
    });
  }
}

}  // namespace
}  // namespace pcqa::integrity
