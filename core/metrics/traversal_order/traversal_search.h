#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "core/metrics/traversal_order/traversal_tree.h"
#include "core/search/cloud_index.h"

namespace pcqa {

// A k-nearest search whose ties are broken in traversal order, for one thread. It runs the SIMD
// search with a larger k, and consults the traversal tree only where a tie spans the k-th
// neighbour.
class TraversalSearch {
 public:
  static constexpr std::size_t kMaxK = 200;

  // `points` are the merged or unmerged points of `cloud`, at least `k`. `tree` was built on them,
  // or is null.
  TraversalSearch(const CloudIndex& cloud, const SortedPoints& points, const TraversalTree* tree,
                  const CloudIndex& queries, std::size_t k, const Workers& workers);

  // Each query's k nearest, unordered, with their indices in `points` as ranks. If `nearest` is not
  // empty, it receives the index of each query's first neighbour. Unused lanes hold valid points.
  // The result is valid until the next call. It is empty if it needs the tree, and there is none.
  std::optional<Neighbours> find_neighbours(const QueryGroup& group,
                                            std::span<std::uint32_t> nearest = {});

 private:
  std::optional<Neighbours> select_rows(const QueryGroup& group, Neighbours found,
                                        std::span<std::uint32_t> nearest);
  template <typename Store>
  bool resolve_ties(const QueryGroup& group, const Neighbours& found, std::size_t count,
                    const Store& store);
  std::uint32_t select_ties(const Point& query, std::span<const std::uint32_t> indices,
                            std::size_t count) const;

  Neighbours select_by_lane(const QueryGroup& group, const Neighbours& found,
                            std::span<std::uint32_t> nearest);
  void list_candidates(const Neighbours& found, std::size_t lane);
  bool resolve_listed_tie(const Point& query, std::size_t count);

  const SortedPoints points_;
  const TraversalTree* const tree_;
  const std::size_t k_;
  const std::size_t searched_count_;
  const bool has_integer_coordinates_;  // In both clouds.
  const std::unique_ptr<NeighbourSearch> search_;
  // The storage of a result. Only select_by_lane needs the last two.
  std::vector<std::uint32_t> offsets_;
  LargeArray<Point> selected_points_;
  std::vector<std::uint32_t> selected_indices_;
  // One query's nearest points, ordered by distance in float.
  std::array<std::uint32_t, TraversalTree::kMaxSortedCount> candidates_;
  std::size_t candidate_count_ = 0;
};

using TraversalTreeSource = std::function<std::shared_ptr<const TraversalTree>()>;

// Calls `process_tile(tile, tree)` until it has returned true for each tile. `tree` is null at
// first, since many scans have no ties. Once a call has returned false, it is `get_tree()`.
void process_tiles_with_lazy_tree(
    std::size_t tile_count,
    const std::function<bool(std::size_t, const TraversalTree*)>& process_tile,
    const TraversalTreeSource& get_tree, const Workers& workers);

}  // namespace pcqa
