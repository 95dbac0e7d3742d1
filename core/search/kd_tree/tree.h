#pragma once

#include <cstdint>
#include <span>

#include "core/base/large_array.h"
#include "core/base/workers.h"
#include "core/cloud/deduplicate.h"

namespace pcqa {

inline constexpr std::size_t kLeafPoints = 32;

struct Node {
  Aabbf box;                // The exact bounds of its points.
  std::uint32_t begin = 0;  // Its range of tree indices, into Tree::ranks.
  std::uint32_t end = 0;
  std::uint32_t children = 0;  // The first of two adjacent nodes, or 0 in a leaf.
  std::uint32_t min_rank = 0;  // Lets a search skip a node that could only tie.

  std::size_t size() const { return end - begin; }
  bool is_leaf() const { return children == 0; }
};

// A k-d tree with a bounding box per node. Nearly all leaves are full, and in a leaf each aligned
// run of 8 or 16 points is compact too, so that it can fill the lanes of a vector with close
// queries.
struct Tree {
  LargeArray<Node> nodes;  // The root is first.
  LargeArray<std::uint32_t> ranks;

  const Node& root() const { return nodes.front(); }
  std::span<const Node> children(const Node& node) const {
    return {&nodes[node.children], node.is_leaf() ? 0U : 2U};
  }
  std::span<const std::uint32_t> get_ranks(const Node& node) const {
    return {&ranks[node.begin], node.size()};
  }

  // Calls `visit` on each of the largest nodes, at or below `node`, that are leaves or have no more
  // than `max_points`.
  template <typename Visit>
  void for_each_subtree(const Node& node, std::size_t max_points, const Visit& visit) const {
    if (node.size() <= max_points || node.is_leaf()) return visit(node);
    for (const Node& child : children(node)) for_each_subtree(child, max_points, visit);
  }
};

// The cloud must have points. The tree depends on them alone.
Tree build_tree(const MergedCloud& cloud, const Workers& workers);

}  // namespace pcqa
