#include "core/search/kd_tree/block_builder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/kd_tree/block_builder.cpp"
#include <hwy/foreach_target.h>

#include "core/search/kd_tree/quantize-inl.h"
#include "core/simd/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Builds a subtree by median splits on presorted lists: the points are sorted along each axis
// once, and each split is a stable partition of the lists.
class BlockBuilder {
 public:
  BlockBuilder(std::span<const Point> points, Tree& tree)
      : cloud_points_(points.data()), tree_(tree) {}

  void build_blocks(std::span<const Block> blocks) {
    copy_ranks(blocks.front());
    for (std::size_t i = 0; i < blocks.size(); ++i) {
      Node& root = tree_.nodes[blocks[i].node];
      const Aabbf box = gather_points(root.size());
      if (i + 1 < blocks.size()) copy_ranks(blocks[i + 1]);
      presort_axes(root.size(), box);
      next_node_ = blocks[i].first_descendant;
      build_subtree(root, {{presorted_[0].data(), presorted_[1].data(), presorted_[2].data()},
                           split_storage_.data()});
    }
  }

 private:
  static constexpr int kIndexBits = std::bit_width(kBlockPoints - 1);
  static constexpr std::uint32_t kIndexMask = kBlockPoints - 1;

  template <typename T>
  using BlockArray = std::array<T, kBlockPoints + kLanes>;  // A last vector may exceed the points.

  // Packs a point's indices in the three sort orders.
  using Entry = std::uint32_t;

  // The points of one subtree, sorted along each axis.
  struct SortedLists {
    std::array<const Entry*, 3> axes;
    Entry* free_storage;  // For the lists of its descendants.
  };

  const Point& get_point(Entry entry) const { return points_[point_indices_[entry & kIndexMask]]; }

  void copy_ranks(const Block& block) {
    auto end = ranks_.begin();
    for (const GridCell& cell : block.cells) end = std::ranges::copy(cell.ranks, end).out;
  }

  // Loads the points of `ranks_`, and returns their bounds.
  Aabbf gather_points(std::size_t count) {
    const Point* const source = cloud_points_;
    BoundsAccumulator bounds;
    for (std::size_t i = 0; i < count; ++i) {
      const Point& point = source[ranks_[i]];
      bounds.extend(point);
      auto words = std::bit_cast<PointMask>(point);
      words[3] = static_cast<std::int32_t>(ranks_[i]);
      store_point_vector(std::bit_cast<PointVector>(words), points_[i]);
    }
    std::fill_n(&points_[count], kLanes, points_[0]);
    return bounds.get_bounds();
  }

  // An approximate bucket sort suffices: the order affects leaf shapes, but boxes are exact.
  void presort_axes(std::size_t count, const Aabbf& box) {
    constexpr std::size_t kBucketCount = 256;
    const double scale = (kBucketCount - 0.5) / std::max(box.get_longest_extent(), 1e-300);
    BlockArray<std::array<std::uint8_t, 4>> buckets;  // For x, y and z.
    for (std::size_t i = 0; i < count; i += kLanes) {
      const PointLanes p = load_points(&points_[i]);
      const VecU32 bytes = quantize_coordinates(p.x, box.min.x, scale) |
                           hn::ShiftLeft<8>(quantize_coordinates(p.y, box.min.y, scale)) |
                           hn::ShiftLeft<16>(quantize_coordinates(p.z, box.min.z, scale));
      hn::StoreU(bytes, kU32Tag, reinterpret_cast<std::uint32_t*>(&buckets[i]));
    }

    // As in assign_slots, only one pass counts. Its latency hides the next block's cache misses.
    std::array<std::array<std::uint32_t, kBucketCount>, 3> starts{};
    BlockArray<Entry> indices_in_buckets;
    for (std::size_t i = 0; i < count; ++i) {
      __builtin_prefetch(&cloud_points_[ranks_[i]], 0, 2);
      indices_in_buckets[i] = starts[0][buckets[i][0]]++ |
                              starts[1][buckets[i][1]]++ << kIndexBits |
                              starts[2][buckets[i][2]]++ << 2 * kIndexBits;
    }
    for (std::size_t axis = 0; axis < 3; ++axis) {
      std::uint32_t total = 0;
      for (std::uint32_t& start : starts[axis])
        total += std::exchange(start, total << axis * kIndexBits);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const Entry entry = indices_in_buckets[i] + starts[0][buckets[i][0]] +
                          starts[1][buckets[i][1]] + starts[2][buckets[i][2]];
      point_indices_[entry & kIndexMask] = static_cast<std::uint16_t>(i);
      presorted_[0][entry & kIndexMask] = entry;
      presorted_[1][entry >> kIndexBits & kIndexMask] = entry;
      presorted_[2][entry >> 2 * kIndexBits] = entry;
    }
  }

  HWY_INLINE std::size_t get_longest_axis(const SortedLists& lists, std::size_t count) const {
    Aabbf box;
#pragma GCC unroll 3
    for (std::size_t axis = 0; axis < 3; ++axis) {
      box.min[axis] = get_point(lists.axes[axis][0]).*kAxes[axis];
      box.max[axis] = get_point(lists.axes[axis][count - 1]).*kAxes[axis];
    }
    return box.get_longest_axis();
  }

  HWY_INLINE std::span<const Entry> get_longest_list(const SortedLists& lists,
                                                     std::size_t count) const {
    return {lists.axes[count > 0 ? get_longest_axis(lists, count) : 0], count};
  }

  // A stable partition by whether an entry's `mask` bits are below `pivot`. It may read one vector
  // past `entries`, and write one past each output.
  static HWY_INLINE void partition_entries(std::span<const Entry> entries, Entry mask, Entry pivot,
                                           Entry* front, Entry* back) {
    for (std::size_t i = 0; i < entries.size(); i += kLanes) {
      const VecU32 values = hn::LoadU(kU32Tag, &entries[i]);
      const MaskF32 is_below = hn::RebindMask(
          kF32Tag, hn::BitCast(kI32Tag, values & hn::Set(kU32Tag, mask)) < hn::Set(kI32Tag, pivot));
      const LaneCompressor below(is_below);
      below.store(kU32Tag, values, front);
      LaneCompressor(hn::Not(is_below)).store(kU32Tag, values, back);
      front += below.count();
      back += kLanes - below.count();
    }
  }

  // Separates the first `left_count` points along the longest axis from the others.
  HWY_INLINE std::array<SortedLists, 2> split_lists(const SortedLists& lists, std::size_t count,
                                                    std::size_t left_count) const {
    const std::size_t axis = get_longest_axis(lists, count);
    const Entry mask = kIndexMask << (axis * kIndexBits);
    const Entry pivot = lists.axes[axis][left_count] & mask;
    std::array<SortedLists, 2> halves;
    halves[0].axes[axis] = lists.axes[axis];
    halves[1].axes[axis] = lists.axes[axis] + left_count;
    Entry* storage = lists.free_storage;
    for (const std::size_t other : {(axis + 1) % 3, (axis + 2) % 3}) {
      Entry* const back = storage + left_count + kLanes;
      partition_entries({lists.axes[other], count}, mask, pivot, storage, back);
      halves[0].axes[other] = storage;
      halves[1].axes[other] = back;
      storage += count + 2 * kLanes;
    }
    halves[0].free_storage = halves[1].free_storage = storage;
    return halves;
  }

  void build_subtree(Node& node, const SortedLists& lists) {
    if (node.size() <= kLeafPoints) return build_leaf(node, lists);
    const std::size_t leaves = (node.size() + kLeafPoints - 1) / kLeafPoints;
    const auto left = static_cast<std::uint32_t>((leaves + 1) / 2 * kLeafPoints);
    const auto halves = split_lists(lists, node.size(), left);
    node.children = std::exchange(next_node_, next_node_ + 2);
    build_subtree(tree_.nodes[node.children] = {{}, node.begin, node.begin + left}, halves[0]);
    build_subtree(tree_.nodes[node.children + 1] = {{}, node.begin + left, node.end}, halves[1]);
    merge_child_bounds(node, tree_);
  }

  // Each half of a leaf is compact, and so is each run of 8 along that half's longest axis.
  void build_leaf(Node& leaf, const SortedLists& lists) {
    const std::size_t left_count = std::min(leaf.size(), kLeafPoints / 2);
    const std::size_t right_count = leaf.size() - left_count;
    const auto halves =
        right_count > 0 ? split_lists(lists, leaf.size(), left_count) : std::array{lists, lists};
    const std::array runs{get_longest_list(halves[0], left_count),
                          get_longest_list(halves[1], right_count)};
    BoundsAccumulator box;
    std::uint32_t min_rank = UINT32_MAX;
    std::uint32_t* ranks = &tree_.ranks[leaf.begin];
#pragma GCC unroll 2
    for (const std::span<const Entry> run : runs) {
      for (const Entry entry : run) {
        const Point& point = get_point(entry);
        const auto rank = std::bit_cast<std::uint32_t>(point.colour);
        box.extend(point);
        min_rank = std::min(min_rank, rank);
        *ranks++ = rank;
      }
    }
    leaf.box = box.get_bounds();
    leaf.min_rank = min_rank;
  }

  const Point* const cloud_points_;
  Tree& tree_;
  std::uint32_t next_node_ = 0;
  BlockArray<std::uint32_t> ranks_;          // Of the block that is gathered next.
  alignas(64) BlockArray<Point> points_;     // The colour field holds the rank.
  BlockArray<std::uint16_t> point_indices_;  // In the order along x.
  std::array<BlockArray<Entry>, 3> presorted_;
  // Two lists for each level of one path, with at most kBlockPoints >> level points each.
  std::array<Entry, 2 * (2 * kBlockPoints + 2 * kLanes * kIndexBits)> split_storage_;
};

void build_subtrees(std::span<const Block> blocks, std::span<const Point> points, Tree& tree) {
  BlockBuilder(points, tree).build_blocks(blocks);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(build_subtrees);

void build_blocks(std::span<const Block> blocks, std::span<const Point> points, Tree& tree) {
  HWY_DYNAMIC_DISPATCH(build_subtrees)(blocks, points, tree);
}

}  // namespace pcqa
#endif
