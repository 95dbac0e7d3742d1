#include "core/search/kd_tree/tree.h"

#include <algorithm>
#include <vector>

#include "core/search/kd_tree/block_builder.h"
#include "core/search/kd_tree/grid_cells.h"

namespace pcqa {
namespace {

// Splits at the spatial midpoint, not at the median, so that outliers get separate nodes. Returns
// the cell count of the left part.
std::size_t partition_cells(std::span<GridCell> cells) {
  Aabbd centres;
  for (const GridCell& cell : cells) centres.extend(cell.centre);
  const std::size_t axis = centres.get_longest_axis();
  // A whole layer of centres can lie exactly at 0.5, where rounding would divide it arbitrarily.
  const double split_value = centres.min[axis] + 0.501 * centres.get_extent(axis);
  const auto right = std::ranges::partition(
      cells, [&](const GridCell& cell) { return cell.centre[axis] < split_value; });
  return std::clamp<std::size_t>(right.begin() - cells.begin(), 1, cells.size() - 1);
}

// The nodes from the root down to the blocks, without their boxes.
struct TopLevelBuilder {
  const Workers& workers;
  std::vector<Node> nodes;
  std::vector<Block> blocks;

  void build_subtree(std::uint32_t index, std::span<GridCell> cells) {
    const Node node = nodes[index];
    if (node.size() <= kBlockPoints) return blocks.push_back({cells, index, 0});
    if (cells.size() > 1024) workers.check_cancelled();

    const std::size_t left = partition_cells(cells);
    std::uint32_t middle = node.begin;
    for (const GridCell& cell : cells.first(left)) middle += cell.ranks.size();
    const auto children = static_cast<std::uint32_t>(nodes.size());
    nodes[index].children = children;
    nodes.push_back({{}, node.begin, middle});
    nodes.push_back({{}, middle, node.end});
    build_subtree(children, cells.first(left));
    build_subtree(children + 1, cells.subspan(left));
  }
};

}  // namespace

Tree build_tree(const MergedCloud& cloud, const Workers& workers) {
  const auto count = static_cast<std::uint32_t>(cloud.points.size());
  Tree tree;
  tree.ranks.resize(count);
  LargeArray<std::uint32_t> ranks_by_cell(count);
  auto cells = split_into_cells(cloud, kBlockPoints, ranks_by_cell, tree.ranks, workers);

  TopLevelBuilder top{workers, {Node{{}, 0, count}}, {}};
  top.build_subtree(0, cells);

  std::size_t nodes = top.nodes.size();
  for (Block& block : top.blocks) {
    block.first_descendant = static_cast<std::uint32_t>(nodes);
    nodes += count_block_descendants(top.nodes[block.node].size());
  }
  tree.nodes.resize(nodes);
  std::ranges::copy(top.nodes, tree.nodes.begin());
  workers.for_each_range(top.blocks.size(), 16, [&](std::size_t begin, std::size_t end) {
    build_blocks(std::span(top.blocks).subspan(begin, end - begin), cloud.points, tree);
  });
  // Children come after their parent.
  for (std::size_t i = top.nodes.size(); i-- > 0;) {
    if (!top.nodes[i].is_leaf()) merge_child_bounds(tree.nodes[i], tree);
  }
  return tree;
}

}  // namespace pcqa
