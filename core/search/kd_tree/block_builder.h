#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/search/kd_tree/grid_cells.h"
#include "core/search/kd_tree/tree.h"

namespace pcqa {

// A position in a block takes 10 bits, so its positions along all three axes fit in one word.
inline constexpr std::size_t kBlockPoints = 1024;

// A bottom-level subtree: a few adjacent grid cells, which median splits divide into leaves.
struct Block {
  std::span<const GridCell> cells;
  std::uint32_t node;              // Its `begin` and `end` are already set.
  std::uint32_t first_descendant;  // The index of its first descendant node.
};

constexpr std::size_t count_block_descendants(std::size_t points) {
  return 2 * ((points - 1) / kLeafPoints);
}

// Fills in each block's nodes and its run of the tree's ranks.
void build_blocks(std::span<const Block> blocks, std::span<const Point> points, Tree& tree);

// Sets an inner node's box and lowest rank from its children.
inline void merge_child_bounds(Node& node, const Tree& tree) {
  const auto children = tree.children(node);
  node.box = children[0].box;
  node.box.extend(children[1].box);
  node.min_rank = std::min(children[0].min_rank, children[1].min_rank);
}

}  // namespace pcqa
