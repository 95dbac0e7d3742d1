#include "core/metrics/pointpca/footprint.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <functional>

#include "core/cloud/bounds.h"

namespace pcqa::pointpca {
namespace {

// A cell is a smallest node of at least k points. The farthest corner of its box bounds the
// distance from any position to its k-th neighbour.
struct Cell {
  const Node* node;
  float max_squared_distance;  // From any of its points to that point's k-th neighbour.
};

bool is_cell(const Tree& tree, const Node& node, std::size_t k) {
  return node.is_leaf() ||
         std::ranges::all_of(tree.children(node), [&](const Node& n) { return n.size() < k; });
}

float compute_max_squared_distance(const Aabbf& a, const Aabbf& b) {
  const auto get_span = [&](std::size_t axis) {
    return std::max(a.max[axis] - b.min[axis], b.max[axis] - a.min[axis]);
  };
  return squared_length(get_span(0), get_span(1), get_span(2));
}

// Also lists each smaller node outside the cells, such as an outlier's, with its parent's bound.
void list_cells(const Tree& tree, const Node& node, std::size_t k, std::vector<Cell>& cells) {
  if (is_cell(tree, node, k)) {
    cells.push_back({&node, compute_max_squared_distance(node.box, node.box)});
    return;
  }
  for (const Node& child : tree.children(node)) {
    if (child.size() >= k) {
      list_cells(tree, child, k, cells);
    } else {
      cells.push_back({&child, compute_max_squared_distance(child.box, node.box)});
    }
  }
}

// Replaces `best` with any cell below `node` that gives `query` a smaller bound, until that bound
// is at most `target`.
void find_nearer_cell(const Tree& tree, const Node& node, std::size_t k, const Aabbf& query,
                      float target, Cell& best) {
  if (node.size() < k || best.max_squared_distance <= target ||
      squared_distance(query, node.box) >= best.max_squared_distance) {
    return;
  }
  if (is_cell(tree, node, k)) {
    const float bound = compute_max_squared_distance(query, node.box);
    if (bound < best.max_squared_distance) best = {&node, bound};
    return;
  }
  const auto children = tree.children(node);
  const std::size_t nearer =
      squared_distance(query, children[1].box) < squared_distance(query, children[0].box) ? 1 : 0;
  find_nearer_cell(tree, children[nearer], k, query, target, best);
  find_nearer_cell(tree, children[1 - nearer], k, query, target, best);
}

// Lowers the bound of `cell` towards `target`, with a nearer cell for each of its points.
void tighten_bound(const CloudIndex& cloud, std::size_t k, float target, Cell& cell) {
  const Tree& tree = cloud.tree();
  Cell best{&tree.root(), 0};
  for (const std::uint32_t rank : tree.get_ranks(*cell.node)) {
    const Vec3f position = get_position(cloud.points()[rank]);
    const Aabbf query{position, position};
    best.max_squared_distance = compute_max_squared_distance(query, best.node->box);
    find_nearer_cell(tree, tree.root(), k, query, target, best);
    target = std::max(target, best.max_squared_distance);
  }
  cell.max_squared_distance = target;
}

Aabbf dilate_box(const Aabbf& box, float distance) {
  return {{box.min.x - distance, box.min.y - distance, box.min.z - distance},
          {box.max.x + distance, box.max.y + distance, box.max.z + distance}};
}

}  // namespace

FootprintCalculator::FootprintCalculator(const CloudIndex& cloud,
                                         std::span<const std::uint32_t> tree_indices, std::size_t k,
                                         const Workers& workers)
    : cloud_(cloud), tree_indices_(tree_indices), max_distances_(tree_indices.size()) {
  std::vector<Cell> cells;
  list_cells(cloud.tree(), cloud.tree().root(), k, cells);

  // A few cells span separate surfaces, and would double the footprints.
  const std::size_t wide_count = cells.size() / 16;
  std::ranges::nth_element(cells, cells.begin() + wide_count, std::greater(),
                           &Cell::max_squared_distance);
  workers.for_each_range(wide_count, 32, [&](std::size_t begin, std::size_t end) {
    for (std::size_t i = begin; i < end; ++i) {
      tighten_bound(cloud, k, cells[wide_count].max_squared_distance, cells[i]);
    }
  });

  for (const auto [node, max_squared_distance] : cells) {
    // The search compares squared distances in float, where they round and underflow.
    const float distance = std::sqrt(max_squared_distance * 1.001F + FLT_MIN);
    std::fill_n(&max_distances_[node->begin], node->size(), distance);
  }
}

Aabbf FootprintCalculator::compute_footprint(const Node& node) const {
  return dilate_box(node.box,
                    std::ranges::max(std::span(max_distances_).subspan(node.begin, node.size())));
}

Aabbf FootprintCalculator::compute_footprint(std::span<const std::uint32_t> ranks) const {
  BoundsAccumulator bounds;
  float distance = 0;
  for (const std::uint32_t rank : ranks) {
    bounds.extend(cloud_.points()[rank]);
    distance = std::max(distance, max_distances_[tree_indices_[rank]]);
  }
  return dilate_box(bounds.get_bounds(), distance);
}

}  // namespace pcqa::pointpca
