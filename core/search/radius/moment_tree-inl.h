// A cloud with the moments of each node of its tree.
#if defined(PCQA_SEARCH_RADIUS_MOMENT_TREE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_MOMENT_TREE_INL_H
#undef PCQA_SEARCH_RADIUS_MOMENT_TREE_INL_H
#else
#define PCQA_SEARCH_RADIUS_MOMENT_TREE_INL_H
#endif

#include <array>
#include <numeric>
#include <vector>

#include "core/search/cloud_index.h"
#include "core/search/radius/memory_estimates.h"
#include "core/search/radius/point_set_moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Immutable, so threads may share it.
class MomentTree {
 public:
  // `tree_indices` maps each rank to its tree index. `points`, `positions` and `colours` are in
  // tree order, with kMaxLanes elements of padding. All arguments must outlive this object.
  MomentTree(const CloudIndex& cloud, TreeIndices tree_indices, std::span<const Point> points,
             const AttributeView& positions, const AttributeView& colours, const Workers& workers)
      : cloud_(cloud),
        tree_indices_(tree_indices),
        points_(points),
        positions_(positions),
        colours_(colours),
        nodes_(cloud.tree().nodes.size()) {
    constexpr std::size_t kPartPoints = 32'768;
    std::vector<const Node*> parts;
    tree().for_each_subtree(tree().root(), kPartPoints,
                            [&](const Node& part) { parts.push_back(&part); });
    workers.for_each(parts.size(), [&](std::size_t i) HWY_ATTR { sum_node(*parts[i], 0); });
    sum_node(tree().root(), kPartPoints);
  }

  const CloudIndex& index() const { return cloud_; }
  const Tree& tree() const { return cloud_.tree(); }
  std::uint32_t get_tree_index(std::uint32_t rank) const { return tree_indices_[rank]; }
  const Point* points() const { return points_.data(); }
  const AttributeView& positions() const { return positions_; }
  const AttributeView& colours() const { return colours_; }
  const PointSetMoments& get_moments(const Node& node) const {
    return nodes_[&node - &tree().root()].sums;
  }

  // Adds these points to `sums`.
  void add_points(TreeIndices tree_indices, PointSetMoments& sums) const {
    while (!tree_indices.empty()) {
      const TreeIndices chunk =
          tree_indices.first(std::min(tree_indices.size(), AnchoredMoments::kMaxPoints));
      sums.add({static_cast<double>(chunk.size()),
                AnchoredMoments::compute_moments(positions_, chunk),
                AnchoredMoments::compute_moments(colours_, chunk)});
      tree_indices = tree_indices.subspan(chunk.size());
    }
  }

 private:
  // The union skips initialization, which one thread would otherwise do for all nodes.
  union NodeStorage {
    NodeStorage() {}
    PointSetMoments sums;
  };
  static_assert(sizeof(NodeStorage) <= kMomentNodeBytes);

  // Nodes of up to `max_finished_size` points have their sums already.
  void sum_node(const Node& node, std::size_t max_finished_size) {
    if (node.size() <= max_finished_size) return;
    PointSetMoments sums;
    if (node.is_leaf()) {
      std::array<std::uint32_t, kLeafPoints> tree_indices;
      std::ranges::iota(tree_indices, node.begin);
      add_points({tree_indices.data(), node.size()}, sums);
    }
    for (const Node& child : tree().children(node)) {
      sum_node(child, max_finished_size);
      sums.add(get_moments(child));
    }
    nodes_[&node - &tree().root()].sums = sums;
  }

  const CloudIndex& cloud_;
  const TreeIndices tree_indices_;
  const std::span<const Point> points_;
  const AttributeView positions_;
  const AttributeView colours_;
  LargeArray<NodeStorage> nodes_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
