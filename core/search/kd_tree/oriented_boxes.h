#pragma once

#include <array>
#include <mutex>
#include <span>
#include <vector>

#include "core/search/distance.h"
#include "core/search/kd_tree/tree.h"

namespace pcqa {

// Oriented bounding boxes along each node's principal axes. For a distant query, the corners of a
// slanted surface's axis-aligned boxes are all nearer than the surface, so they prune nothing.
//
// Few pairs of clouds need them, so each is built on first use. Threads may share them.
class OrientedBoxes {
 public:
  static constexpr std::size_t kBytesPerInnerNode = 48;

  // Whether the oriented box is worth testing, given the squared distance to the node's box.
  static bool is_useful(const Node& node, double squared_distance);

  // A lower bound on the squared distance to the points of a node for which is_useful() holds.
  double compute_lower_bound(const Tree& tree, std::span<const Point> points, const Node& node,
                             const Point& query);

 private:
  struct Entry {
    std::once_flag initialized;
    bool is_thinner;                // Some side is under half that of the axis-aligned box.
    std::array<float, 4> rotation;  // A quaternion.
    Vec3f low, high;                // In the rotated frame, centred on the node's box.
  };
  static_assert(sizeof(Entry) <= kBytesPerInnerNode);

  static void initialize_entry(Entry& entry, const Node& node, std::span<const std::uint32_t> ranks,
                               std::span<const Point> points);

  std::once_flag allocated_;
  std::vector<Entry> entries_;  // One for each pair of children.
};

inline bool OrientedBoxes::is_useful(const Node& node, double squared_distance) {
  constexpr std::size_t kMaxPoints = 1UZ << 17;  // Building one box takes a millisecond.
  const Aabbf& box = node.box;
  return !node.is_leaf() && node.size() <= kMaxPoints &&
         squared_distance >
             16 * squared_length(box.get_extent(0), box.get_extent(1), box.get_extent(2));
}

}  // namespace pcqa
