#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>
#include <vector>

#include "core/cloud/bounds.h"
#include "core/metrics/traversal_order/node_split.h"
#include "core/metrics/traversal_order/traversal_tree.h"

namespace pcqa {
namespace {

// The axes on which `cell` is within 1e-5 of its longest side, computed in `Scalar`.
template <typename Scalar>
std::array<bool, 3> find_candidate_axes(const Aabbd& cell) {
  const Vec3<Scalar> sides = vec3_cast<Scalar>(cell.max - cell.min);
  const Scalar limit = (1 - static_cast<Scalar>(1e-5)) * std::max({sides.x, sides.y, sides.z});
  return {sides.x > limit, sides.y > limit, sides.z > limit};
}

// nanoflann 1.1.7 measures the range of the axis selected so far, not of the candidate.
std::size_t select_pcqm_axis(const Aabbd& cell, const NodeColumns& node) {
  const auto get_extent = [&](std::size_t axis) {
    const CoordinateRange range = compute_coordinate_range(node, axis);
    return double{range.max} - range.min;
  };
  const auto [x, y, z] = find_candidate_axes<double>(cell);
  if (x || !(y || z)) return 0;
  return y && !(z && get_extent(1) > get_extent(0)) ? 1 : 2;
}

std::size_t select_pc_error_axis(const Aabbd& cell, const NodeColumns& node) {
  const auto is_candidate = find_candidate_axes<float>(cell);
  const auto [x, y, z] = is_candidate;
  if (int{x} + int{y} + int{z} <= 1) return int{y} + 2 * int{z};
  std::size_t selected = 0;
  float max_extent = -1;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (!is_candidate[axis]) continue;
    const CoordinateRange range = compute_coordinate_range(node, axis);
    if (range.max - range.min <= max_extent) continue;
    selected = axis;
    max_extent = range.max - range.min;
  }
  return selected;
}

}  // namespace

class TraversalTree::Builder {
 public:
  Builder(TraversalTree& tree, std::span<const std::uint32_t> initial_order, Variant variant,
          const Workers& workers)
      : tree_(tree), variant_(variant), workers_(workers) {
    const std::size_t count = tree.points_.size();
    // The padding keeps the columns from competing for the same sets of the cache.
    const std::size_t stride = count + 80;
    storage_.resize(3 * stride);
    columns_ = {storage_.data(), &storage_[stride], &storage_[2 * stride]};
    workers.for_each_range(count, 1UZ << 16, [&](std::size_t begin, std::size_t end) {
      for (auto i = static_cast<std::uint32_t>(begin); i < end; ++i)
        tree.indices_[initial_order.empty() ? i : initial_order[i]] = i;
    });
    workers.for_each_range(count, 1UZ << 16, [&](std::size_t begin, std::size_t end) {
      for (std::size_t slot = begin; slot < end; ++slot) {
        const Point point = tree.points_[tree.indices_[slot]];
        columns_[0][slot] = point.x, columns_[1][slot] = point.y, columns_[2][slot] = point.z;
      }
    });
  }

  // Splits large nodes one level at a time, and builds each small subtree on one thread.
  void build_tree() {
    constexpr std::size_t kMaxSerialPoints = 16'384;
    const Aabbf& bounds = tree_.bounds_;
    std::vector<Subtree> level{{0,
                                static_cast<std::uint32_t>(tree_.points_.size()),
                                0,
                                Side::kRoot,
                                {vec3_cast<double>(bounds.min), vec3_cast<double>(bounds.max)}}};
    while (!level.empty()) {
      std::vector<Children> children(level.size());
      workers_.for_each(level.size(), [&](std::size_t i) {
        IndexRange reserved{};
        if (level[i].size() <= kMaxSerialPoints) return build_subtree(level[i], reserved);
        children[i] = build_node(level[i], split_count_++);
      });
      level.clear();
      for (const Children& pair : children) {
        if (pair) level.append_range(*pair);
      }
    }
    tree_.splits_.resize(split_count_);
  }

 private:
  enum class Side { kLeft, kRight, kRoot };

  struct Subtree {
    std::uint32_t begin, end;
    std::uint32_t parent;
    Side side;
    Aabbd cell;  // The root's box, cut at each ancestor's split value.

    std::uint32_t size() const { return end - begin; }
  };
  using Children = std::optional<std::array<Subtree, 2>>;

  // Of splits.
  struct IndexRange {
    std::uint32_t next, end;
  };

  void build_subtree(const Subtree& subtree, IndexRange& reserved) {
    if (subtree.size() <= kMaxTraversalLeafPoints) return store_leaf(subtree);
    if (reserved.next == reserved.end) {
      // Threads seldom contend for the counter if each reserves all that a subtree must use.
      const auto min_count =
          static_cast<std::uint32_t>((subtree.size() - 1) / kMaxTraversalLeafPoints);
      reserved.next = split_count_.fetch_add(min_count);
      reserved.end = reserved.next + min_count;
    }
    for (const Subtree& child : build_node(subtree, reserved.next++))
      build_subtree(child, reserved);
  }

  // Makes `node` the split at `index`, and returns its children.
  std::array<Subtree, 2> build_node(const Subtree& node, std::uint32_t index) {
    if (node.side != Side::kRoot)
      tree_.splits_[node.parent].children[std::to_underlying(node.side)] = index;
    const NodeColumns columns{
        {columns_[0] + node.begin, columns_[1] + node.begin, columns_[2] + node.begin},
        &tree_.indices_[node.begin],
        node.size()};
    const bool is_pcqm = variant_ == Variant::kPcqm;
    const std::size_t axis =
        is_pcqm ? select_pcqm_axis(node.cell, columns) : select_pc_error_axis(node.cell, columns);
    const double midpoint = (node.cell.min[axis] + node.cell.max[axis]) / 2;
    const NodeSplit split =
        split_node(columns, axis, is_pcqm ? midpoint : static_cast<float>(midpoint));
    const auto middle = static_cast<std::uint32_t>(node.begin + split.left_size);
    tree_.splits_[index] = {
        node.begin, middle,         node.end,        node.parent,
        {},         split.left_max, split.right_min, static_cast<std::uint32_t>(axis)};
    std::array children{Subtree{node.begin, middle, index, Side::kLeft, node.cell},
                        Subtree{middle, node.end, index, Side::kRight, node.cell}};
    children[0].cell.max[axis] = children[1].cell.min[axis] = split.value;
    return children;
  }

  void store_leaf(const Subtree& leaf) {
    for (std::uint32_t slot = leaf.begin; slot < leaf.end; ++slot)
      tree_.locations_[tree_.indices_[slot]] = {slot, leaf.parent};
  }

  TraversalTree& tree_;
  const Variant variant_;
  const Workers& workers_;
  LargeArray<float> storage_;
  std::array<float*, 3> columns_;  // The coordinates, by slot.
  std::atomic<std::uint32_t> split_count_ = 0;
};

// Each split has a distinct `middle`, so there are fewer splits than points.
TraversalTree::TraversalTree(std::span<const Point> points,
                             std::span<const std::uint32_t> initial_order, Variant variant,
                             const Workers& workers)
    : points_(points),
      bounds_(compute_bounds(points, std::identity(), workers)),
      splits_(points.size()),
      indices_(points.size()),
      locations_(points.size()) {
  Builder(*this, initial_order, variant, workers).build_tree();
}

std::uint64_t TraversalTree::estimate_bytes(std::uint64_t points) {
  return points * (sizeof(Split) + sizeof(std::uint32_t) + sizeof(Location) + sizeof(Point));
}

}  // namespace pcqa
