#include "core/metrics/traversal_order/traversal_search.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cfloat>
#include <cmath>

#include "core/metrics/traversal_order/tie_ranges.h"
#include "core/search/nearest/tie_search.h"

namespace pcqa {
namespace {

// Ties on a voxelised surface seldom extend this far past the k-th neighbour.
constexpr std::size_t kExtraNeighbours = 11;
static_assert(TraversalSearch::kMaxK + kExtraNeighbours <= kMaxNeighbours);
// Enough to order two distances that only float cannot tell apart.
constexpr std::size_t kExtraNeighboursWithoutTree = 2;

}  // namespace

TraversalSearch::TraversalSearch(const CloudIndex& cloud, const SortedPoints& points,
                                 const TraversalTree* tree, const CloudIndex& queries,
                                 std::size_t k, const Workers& workers)
    : points_(points),
      tree_(tree),
      k_(k),
      searched_count_(
          std::min(k + (tree != nullptr ? kExtraNeighbours : kExtraNeighboursWithoutTree),
                   cloud.points().size())),
      has_integer_coordinates_(cloud.cloud().has_integer_coordinates &&
                               queries.cloud().has_integer_coordinates),
      search_(cloud.create_search(queries, {.k = searched_count_, .workers = &workers})),
      offsets_(k * get_lane_count()) {}

std::optional<Neighbours> TraversalSearch::find_neighbours(const QueryGroup& group,
                                                           std::span<std::uint32_t> nearest) {
  const Neighbours found = search_->find(group);
  if (points_.offsets.empty()) {
    if (const auto selected = select_rows(group, found, nearest)) return selected;
  }
  if (tree_ == nullptr) return std::nullopt;
  return select_by_lane(group, found, nearest);
}

// The common case: there are no duplicates, and the ties are few and all among the rows found.
std::optional<Neighbours> TraversalSearch::select_rows(const QueryGroup& group, Neighbours found,
                                                       std::span<std::uint32_t> nearest) {
  if (!nearest.empty()) {
    for (std::size_t lane = 0; lane < found.lanes; ++lane) nearest[lane] = found.get_rank(0, lane);
    const auto store_nearest = [&](std::size_t lane, std::size_t /*row*/, std::size_t found_row) {
      nearest[lane] = found.get_rank(found_row, lane);
    };
    if (!resolve_ties(group, found, 1, store_nearest)) return std::nullopt;
  }
  std::copy_n(found.offsets, offsets_.size(), offsets_.begin());
  const auto store_offset = [&](std::size_t lane, std::size_t row, std::size_t found_row) {
    offsets_[row * found.lanes + lane] = found.offsets[found_row * found.lanes + lane];
  };
  if (!resolve_ties(group, found, k_, store_offset)) return std::nullopt;
  found.offsets = offsets_.data();
  return found;
}

// Calls `store(lane, row, row of found)` for those of the first `count` rows that a tie affects.
template <typename Store>
bool TraversalSearch::resolve_ties(const QueryGroup& group, const Neighbours& found,
                                   std::size_t count, const Store& store) {
  if (count == searched_count_) return true;
  const TieRanges ranges = find_tie_ranges(group, found, searched_count_, count);
  std::array<std::array<std::uint32_t, TraversalTree::kMaxSelectedTies>, kMaxLanes> indices;
  for (std::uint32_t lanes = ranges.tied_lanes; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const std::size_t begin = ranges.begins[lane], end = ranges.ends[lane];
    if (end - begin > TraversalTree::kMaxSelectedTies ||
        (end == searched_count_ && end < points_.points.size()))
      return false;
    for (std::size_t row = begin; row < end; ++row) {
      indices[lane][row - begin] = found.get_rank(row, lane);
      if (tree_ != nullptr) tree_->prefetch_location(indices[lane][row - begin]);
    }
  }
  for (std::uint32_t lanes = ranges.tied_lanes; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const std::size_t begin = ranges.begins[lane];
    std::uint32_t bits =
        select_ties(group.points[lane], std::span(indices[lane]).first(ranges.ends[lane] - begin),
                    count - begin);
    if (bits == 0) return false;
    for (std::size_t row = begin; bits != 0; bits &= bits - 1)
      store(lane, row++, begin + std::countr_zero(bits));
  }
  return true;
}

// The bits of the first `count` of `indices` by distance in double, and then by visit order.
// Returns 0 if that needs the tree, and there is none.
std::uint32_t TraversalSearch::select_ties(const Point& query,
                                           std::span<const std::uint32_t> indices,
                                           std::size_t count) const {
  const auto select_first_visited = [&](std::uint32_t candidates) {
    return tree_ != nullptr ? tree_->select_first_visited(query, indices, candidates, count) : 0;
  };
  if (has_integer_coordinates_ &&
      squared_distance(points_.points[indices.front()], query) < kMinInexactIntegerTie)
    return select_first_visited((1U << indices.size()) - 1);

  std::array<double, TraversalTree::kMaxSelectedTies> distances;
  for (std::size_t i = 0; i < indices.size(); ++i)
    distances[i] = precise_squared_distance(points_.points[indices[i]], query);
  std::uint32_t selected = 0;
  while (count > 0) {
    double min_distance = INFINITY;
    for (std::size_t i = 0; i < indices.size(); ++i)
      min_distance = std::min(min_distance, distances[i]);
    std::uint32_t closest = 0;
    std::size_t closest_count = 0;
    for (std::size_t i = 0; i < indices.size(); ++i) {
      const std::uint32_t is_closest = distances[i] == min_distance ? 1 : 0;
      closest |= is_closest << i;
      closest_count += is_closest;
      distances[i] += is_closest * 1e300;
    }
    if (closest_count > count) {
      const std::uint32_t visited = select_first_visited(closest);
      return visited == 0 ? 0 : selected | visited;
    }
    selected |= closest;
    count -= closest_count;
  }
  return selected;
}

Neighbours TraversalSearch::select_by_lane(const QueryGroup& group, const Neighbours& found,
                                           std::span<std::uint32_t> nearest) {
  selected_points_.resize(offsets_.size());
  selected_indices_.resize(offsets_.size());
  std::uint32_t first = 0;
  for (std::size_t lane = 0; lane < found.lanes; ++lane) {
    if (lane < group.ranks.size()) {
      const Point& query = group.points[lane];
      list_candidates(found, lane);
      const bool has_first = nearest.empty() || resolve_listed_tie(query, 1);
      first = candidates_.front();
      if (!has_first || !resolve_listed_tie(query, k_)) {
        tree_->find_nearest(query, std::span(candidates_).first(k_));
        first = candidates_.front();
      }
    }
    for (std::size_t j = 0, slot = lane; j < k_; ++j, slot += found.lanes) {
      selected_points_[slot] = points_.points[candidates_[j]];
      selected_indices_[slot] = candidates_[j];
      offsets_[slot] = slot * sizeof(Point);
    }
    if (!nearest.empty()) nearest[lane] = first;
  }
  return {selected_points_.data(), selected_indices_.data(),
          offsets_.data(),         found.lanes,
          offsets_.size(),         true};
}

void TraversalSearch::list_candidates(const Neighbours& found, std::size_t lane) {
  std::size_t count = 0;
  if (points_.offsets.empty()) {
    for (; count < searched_count_; ++count) candidates_[count] = found.get_rank(count, lane);
  } else {
    const std::size_t capacity = std::min(4 * (k_ + kExtraNeighbours), candidates_.size());
    for (std::size_t j = 0; j < searched_count_; ++j) {
      const std::uint32_t rank = found.get_rank(j, lane);
      for (auto i = points_.get_begin(rank); i < points_.get_end(rank) && count < capacity; ++i) {
        candidates_[count++] = i;
      }
    }
  }
  candidate_count_ = count;
}

// Reorders the candidates so that the first `count` are the nearest. Returns false if the tie at
// that boundary may extend past the last candidate.
bool TraversalSearch::resolve_listed_tie(const Point& query, std::size_t count) {
  if (count == candidate_count_) return count == points_.points.size();
  const auto get_distance = [&](std::size_t j) {
    return squared_distance(points_.points[candidates_[j]], query);
  };
  const auto may_tie = [](float nearer, float farther) {
    return farther <= nearer * kFloatTieRatio + FLT_MIN;
  };
  const float last_included = get_distance(count - 1);
  const float first_excluded = get_distance(count);
  if (!may_tie(last_included, first_excluded)) return true;

  std::size_t begin = count - 1, end = count + 1;
  while (begin > 0 && may_tie(get_distance(begin - 1), first_excluded)) --begin;
  while (end < candidate_count_ && may_tie(last_included, get_distance(end))) ++end;
  if (end == candidate_count_ && end < points_.points.size()) return false;
  const auto ties = std::span(candidates_).subspan(begin, end - begin);
  if (ties.size() > TraversalTree::kMaxSelectedTies) {
    tree_->sort_neighbours(query, ties);
    return true;
  }
  std::uint32_t* next = ties.data();
  for (auto bits = select_ties(query, ties, count - begin); bits != 0; bits &= bits - 1)
    std::swap(*next++, ties[std::countr_zero(bits)]);
  return true;
}

void process_tiles_with_lazy_tree(
    std::size_t tile_count,
    const std::function<bool(std::size_t, const TraversalTree*)>& process_tile,
    const TraversalTreeSource& get_tree, const Workers& workers) {
  std::vector<std::uint8_t> is_done(tile_count);
  std::atomic<bool> needs_tree = false;
  workers.for_each(tile_count, [&](std::size_t tile) {
    if (!needs_tree && process_tile(tile, nullptr)) {
      is_done[tile] = 1;
    } else {
      needs_tree = true;
    }
  });
  if (!needs_tree) return;
  const auto tree = get_tree();
  workers.for_each(tile_count, [&](std::size_t tile) {
    if (is_done[tile] == 0) process_tile(tile, tree.get());
  });
}

}  // namespace pcqa
