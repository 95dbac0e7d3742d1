#pragma once

#include <array>
#include <cstdint>
#include <span>

namespace pcqa {

inline constexpr std::size_t kMaxTraversalLeafPoints = 10;

// The points of an inner node of a TraversalTree, by column: more than kMaxTraversalLeafPoints.
struct NodeColumns {
  std::array<float*, 3> coordinates;
  std::uint32_t* indices;
  std::size_t size;
};

struct CoordinateRange {
  float min, max;
};

CoordinateRange compute_coordinate_range(const NodeColumns& node, std::size_t axis);

struct NodeSplit {
  double value;
  std::size_t left_size;
  float left_max, right_min;
};

// Partitions `node` as nanoflann does, around `midpoint` clamped to the points' range on `axis`.
NodeSplit split_node(const NodeColumns& node, std::size_t axis, double midpoint);

}  // namespace pcqa
