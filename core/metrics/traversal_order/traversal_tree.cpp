#include "core/metrics/traversal_order/traversal_tree.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "core/search/distance.h"

namespace pcqa {
namespace {

// The slots of a few tied points. Its loop has a fixed length, so the compiler vectorises it.
struct TieSet {
  static constexpr std::size_t kCapacity = TraversalTree::kMaxSelectedTies;
  static constexpr auto kBits = [] {
    std::array<std::uint32_t, kCapacity> bits;
    for (std::size_t i = 0; i < kCapacity; ++i) bits[i] = 1U << i;
    return bits;
  }();

  std::array<std::int32_t, kCapacity> slots;  // Unused entries are INT32_MAX.

  // The bits of the entries below `limit` in the low half, and their count in the high half.
  std::uint32_t find_slots_below(std::int32_t limit) const {
    std::uint32_t sum = 0;
    for (std::size_t i = 0; i < kCapacity; ++i)
      sum += (kBits[i] + (1U << kCapacity)) & -static_cast<std::uint32_t>(slots[i] < limit);
    return sum;
  }
};

}  // namespace

// Adds to the point's slot the shift that each ancestor causes by visiting its right child first.
// Ancestors above the one that holds both slots shift all the compared points equally.
std::uint32_t TraversalTree::compute_visit_key(const Point& query, Location location,
                                               std::uint32_t min_slot,
                                               std::uint32_t max_slot) const {
  std::uint32_t key = location.slot;
  if (splits_.empty()) return key;
  for (const Split* split = &splits_[location.split];; split = &splits_[split->parent]) {
    const std::uint32_t shift =
        (location.slot < split->middle ? split->end : split->begin) - split->middle;
    key += shift * (split->visits_left_first(query) ? 0 : 1);
    if (split->begin <= min_slot && max_slot < split->end) return key;
  }
}

void TraversalTree::sort_neighbours(const Point& query, std::span<std::uint32_t> indices) const {
  struct Neighbour {
    double squared_distance;
    std::uint32_t visit_key;
    std::uint32_t index;
  };
  std::uint32_t min_slot = UINT32_MAX, max_slot = 0;
  for (const std::uint32_t index : indices) {
    min_slot = std::min(min_slot, locations_[index].slot);
    max_slot = std::max(max_slot, locations_[index].slot);
  }
  std::array<Neighbour, kMaxSortedCount> storage;
  const std::span neighbours(storage.data(), indices.size());
  for (std::size_t i = 0; i < indices.size(); ++i) {
    neighbours[i] = {precise_squared_distance(points_[indices[i]], query),
                     compute_visit_key(query, locations_[indices[i]], min_slot, max_slot),
                     indices[i]};
  }
  // A rank sort, since the lists are short and it has no unpredictable branch.
  for (const Neighbour& a : neighbours) {
    std::size_t position = 0;
    for (const Neighbour& b : neighbours) {
      position += static_cast<int>(b.squared_distance < a.squared_distance) |
                  (static_cast<int>(b.squared_distance == a.squared_distance) &
                   static_cast<int>(b.visit_key < a.visit_key));
    }
    indices[position] = a.index;
  }
}

// Descends one path from the points' common ancestor. At each split, the points of the child that
// is visited first are either all selected, or include all that remain to be.
std::uint32_t TraversalTree::select_first_visited(const Point& query,
                                                  std::span<const std::uint32_t> indices,
                                                  std::uint32_t candidates,
                                                  std::size_t count) const {
  TieSet ties;
  ties.slots.fill(INT32_MAX);
  std::uint32_t min_slot = UINT32_MAX, max_slot = 0;
  for (std::uint32_t bits = candidates; bits != 0; bits &= bits - 1) {
    const int i = std::countr_zero(bits);
    const std::uint32_t slot = locations_[indices[i]].slot;
    ties.slots[i] = slot;
    min_slot = std::min(min_slot, slot);
    max_slot = std::max(max_slot, slot);
  }
  // Sets of points are in the format of find_slots_below, so they can be added and subtracted.
  const auto get_count = [](std::uint32_t set) { return set >> TieSet::kCapacity; };
  std::uint32_t selected = 0;
  std::array<std::uint32_t, 3> below{0, 0, ties.find_slots_below(INT32_MAX)};  // Each bound.
  std::uint32_t leaf_begin = 0;
  if (!splits_.empty()) {
    const Split* split = &splits_[locations_[indices[std::countr_zero(candidates)]].split];
    while (min_slot < split->begin || max_slot >= split->end) split = &splits_[split->parent];
    while (true) {
      below[1] = ties.find_slots_below(split->middle);
      const int first = split->visits_left_first(query) ? 0 : 1;
      const std::uint32_t first_set = below[first + 1] - below[first];
      const int selects_first = get_count(selected + first_set) <= count ? 1 : 0;
      selected += selects_first * first_set;
      if (get_count(selected) == count) return selected & candidates;
      const int next = first ^ selects_first;
      below = {below[next], 0, below[next + 1]};
      leaf_begin = next == 0 ? split->begin : split->middle;
      if (split->children[next] == 0) break;
      split = &splits_[split->children[next]];
    }
  }
  // A leaf is visited in slot order.
  for (std::uint32_t end = leaf_begin + count - get_count(selected);; ++end) {
    const std::uint32_t set = selected + ties.find_slots_below(end) - below[0];
    if (get_count(set) == count) return set & candidates;
  }
}

class TraversalTree::Search {
 public:
  Search(const TraversalTree& tree, const Point& query, std::span<std::uint32_t> indices)
      : tree_(tree),
        query_(query),
        indices_(indices),
        squared_distances_(indices.size(), std::numeric_limits<double>::infinity()) {}

  // `gaps` are lower bounds on the distance along each axis to the points below `split`.
  void visit_split(const Split& split, Vec3d gaps) {
    const double coordinate = get_position(query_)[split.axis];
    const double parent_gap = gaps[split.axis];
    const bool is_left_first = split.visits_left_first(query_);
    for (const bool is_left : {is_left_first, !is_left_first}) {
      gaps[split.axis] = std::max(
          parent_gap, is_left ? coordinate - split.left_max : split.right_min - coordinate);
      if (squared_length(gaps) >= squared_distances_.back()) continue;
      if (const std::uint32_t child = split.children[is_left ? 0 : 1]; child != 0) {
        visit_split(tree_.splits_[child], gaps);
      } else {
        visit_leaf(is_left ? split.begin : split.middle, is_left ? split.middle : split.end);
      }
    }
  }

  void visit_leaf(std::size_t begin, std::size_t end) {
    for (const std::uint32_t index : std::span(tree_.indices_).subspan(begin, end - begin)) {
      const double squared_distance = precise_squared_distance(tree_.points_[index], query_);
      if (squared_distance >= squared_distances_.back()) continue;
      std::size_t position = indices_.size() - 1;
      for (; position > 0 && squared_distances_[position - 1] > squared_distance; --position) {
        squared_distances_[position] = squared_distances_[position - 1];
        indices_[position] = indices_[position - 1];
      }
      squared_distances_[position] = squared_distance;
      indices_[position] = index;
    }
  }

 private:
  const TraversalTree& tree_;
  const Point query_;
  const std::span<std::uint32_t> indices_;
  std::vector<double> squared_distances_;
};

void TraversalTree::find_nearest(const Point& query, std::span<std::uint32_t> indices) const {
  Search search(*this, query, indices);
  if (splits_.empty()) return search.visit_leaf(0, points_.size());
  Vec3d gaps;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const float coordinate = get_position(query)[axis];
    gaps[axis] =
        std::abs(double{coordinate} - std::clamp(coordinate, bounds_.min[axis], bounds_.max[axis]));
  }
  search.visit_split(splits_.front(), gaps);
}

}  // namespace pcqa
