#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"

namespace pcqa {

// A replica of the nanoflann k-d tree in the authors' programs. Of two points at the same distance
// from a query they keep the one that the search visits first, so their results depend on this
// tree's shape. It only breaks ties: CloudIndex does the searching. Threads may share it.
class TraversalTree {
 public:
  enum class Variant {
    kPcqm,     // nanoflann 1.1.7, in double.
    kPcError,  // nanoflann 1.2.3, in float.
  };

  // `initial_order[i]` is the index of `points[i]` in the array that the program builds its tree
  // from; it is empty if that is i. `points` must outlive the tree.
  TraversalTree(std::span<const Point> points, std::span<const std::uint32_t> initial_order,
                Variant variant, const Workers& workers);

  // An upper bound in bytes. A tree of a typical cloud touches about half of it.
  static std::uint64_t estimate_bytes(std::uint64_t points);

  static constexpr std::size_t kMaxSortedCount = 1024;

  // Sorts at most kMaxSortedCount `indices` by distance to `query` in double, then by visit order.
  void sort_neighbours(const Point& query, std::span<std::uint32_t> indices) const;

  static constexpr std::size_t kMaxSelectedTies = 16;

  // Of the at most kMaxSelectedTies `indices` whose bits are set in `candidates`, returns the bits
  // of the `count` that a search for `query` visits first. There must be more than `count`.
  std::uint32_t select_first_visited(const Point& query, std::span<const std::uint32_t> indices,
                                     std::uint32_t candidates, std::size_t count) const;

  void prefetch_location(std::uint32_t index) const { __builtin_prefetch(&locations_[index]); }

  // Fills `indices`, of at most the point count, with the nearest points in sort_neighbours' order.
  // It is a scalar search, for ties that are too numerous to list.
  void find_nearest(const Point& query, std::span<std::uint32_t> indices) const;

 private:
  class Builder;
  class Search;

  // An inner node. Its children hold the slots [begin, middle) and [middle, end).
  struct Split {
    std::uint32_t begin, middle, end;
    std::uint32_t parent;
    std::array<std::uint32_t, 2> children;  // 0 for a leaf.
    float left_max, right_min;              // Along `axis`.
    std::uint32_t axis;

    bool visits_left_first(const Point& query) const {
      const double coordinate = get_position(query)[axis];
      return (coordinate - left_max) + (coordinate - right_min) < 0;
    }
  };

  struct Location {
    std::uint32_t slot;
    std::uint32_t split;  // The parent of its leaf.
  };

  std::uint32_t compute_visit_key(const Point& query, Location location, std::uint32_t min_slot,
                                  std::uint32_t max_slot) const;

  std::span<const Point> points_;
  Aabbf bounds_;
  LargeArray<Split> splits_;           // The root is first. Empty if the root is a leaf.
  LargeArray<std::uint32_t> indices_;  // Into `points_`, by slot.
  LargeArray<Location> locations_;     // Parallel to `points_`.
};

}  // namespace pcqa
