#include "core/metrics/traversal_order/node_split.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/metrics/traversal_order/node_split.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::CappedTag<float, 8> kColumnTag;
constexpr std::size_t kColumnLanes = hn::MaxLanes(kColumnTag);
static_assert(kColumnLanes <= kMaxTraversalLeafPoints);

// The coordinates of a node on one axis. A load at the end overlaps the previous one, since another
// thread may own what follows.
class CoordinateColumn {
 public:
  CoordinateColumn(const NodeColumns& node, std::size_t axis)
      : values_(node.coordinates[axis]), last_start_(node.size - kColumnLanes) {}

  HWY_INLINE auto load(std::size_t first) const {
    return hn::LoadU(kColumnTag, values_ + std::min(first, last_start_));
  }

  // Bit i of the result is that of the point `first + i` in `mask`, which tests load(first).
  HWY_INLINE std::uint64_t get_bits(hn::Mask<decltype(kColumnTag)> mask, std::size_t first) const {
    std::array<std::uint8_t, 8> bytes{};
    hn::StoreMaskBits(kColumnTag, mask, bytes.data());
    return bytes[0] >> (first - std::min(first, last_start_));
  }

 private:
  const float* values_;
  std::size_t last_start_;
};

inline CoordinateRange find_column_range(const NodeColumns& node, std::size_t axis) {
  const CoordinateColumn column(node, axis);
  auto low = column.load(0), high = low;
  for (std::size_t i = kColumnLanes; i < node.size; i += kColumnLanes) {
    low = hn::Min(low, column.load(i));
    high = hn::Max(high, column.load(i));
  }
  return {hn::GetLane(hn::MinOfLanes(kColumnTag, low)),
          hn::GetLane(hn::MaxOfLanes(kColumnTag, high))};
}

// Moves to [begin, middle) the points from `begin` on that are below `value`, or equal to it if
// `IsInclusive`. The i-th misplaced point from the left is swapped with the i-th from the right.
template <bool IsInclusive>
HWY_INLINE void partition_columns(const NodeColumns node, std::size_t axis, float value,
                                  std::size_t begin, std::size_t middle) {
  constexpr std::size_t kBlockSize = 64;
  const CoordinateColumn column(node, axis);
  const auto limit = hn::Set(kColumnTag, value);
  const auto find_misplaced = [&](std::size_t first, std::size_t count, bool is_left) HWY_ATTR {
    std::uint64_t bits = 0;
    for (std::size_t i = 0; i < count; i += kColumnLanes) {
      const auto values = column.load(first + i);
      bits |= column.get_bits(IsInclusive ? values <= limit : values < limit, first + i) << i;
    }
    return (is_left ? ~bits : bits) & (UINT64_MAX >> (kBlockSize - count));
  };
  std::uint64_t right = 0;
  std::size_t right_first = node.size;
  for (std::size_t first = begin; first < middle; first += kBlockSize) {
    for (std::uint64_t left = find_misplaced(first, std::min(kBlockSize, middle - first), true);
         left != 0; left &= left - 1) {
      while (right == 0) {
        const std::size_t count = std::min(kBlockSize, right_first - middle);
        right_first -= count;
        right = find_misplaced(right_first, count, false);
      }
      const int bit = 63 - std::countl_zero(right);
      right ^= std::uint64_t{1} << bit;
      const std::size_t a = first + std::countr_zero(left), b = right_first + bit;
#pragma GCC unroll 3
      for (float* const values : node.coordinates) std::swap(values[a], values[b]);
      std::swap(node.indices[a], node.indices[b]);
    }
  }
}

NodeSplit split_columns(const NodeColumns& node, std::size_t axis, double midpoint) {
  const CoordinateRange range = find_column_range(node, axis);
  const double value = std::clamp<double>(midpoint, range.min, range.max);
  const auto rounded = static_cast<float>(value);

  const CoordinateColumn column(node, axis);
  const auto limit = hn::Set(kColumnTag, rounded);
  const auto lowest = hn::Set(kColumnTag, range.min), highest = hn::Set(kColumnTag, range.max);
  auto below_max = lowest, above_min = highest;
  std::size_t below_count = 0, not_above_count = 0;
  for (std::size_t i = 0; i < node.size; i += kColumnLanes) {
    const auto values = column.load(i);
    below_count += std::popcount(column.get_bits(values < limit, i));
    not_above_count += std::popcount(column.get_bits(values <= limit, i));
    below_max = hn::Max(below_max, hn::IfThenElse(values < limit, values, lowest));
    above_min = hn::Min(above_min, hn::IfThenElse(values <= limit, highest, values));
  }

  // The points at `rounded` are below, at or above `value`.
  std::size_t left_size = below_count;
  if (rounded < value) {
    partition_columns<true>(node, axis, rounded, 0, not_above_count);
    left_size = not_above_count;
  } else {
    partition_columns<false>(node, axis, rounded, 0, below_count);
  }
  if (rounded == value) {
    partition_columns<true>(node, axis, rounded, below_count, not_above_count);
    left_size = std::clamp(node.size / 2, below_count, not_above_count);
  }
  const float left_max = hn::GetLane(hn::MaxOfLanes(kColumnTag, below_max));
  const float right_min = hn::GetLane(hn::MinOfLanes(kColumnTag, above_min));
  return {value, left_size, left_size > below_count ? rounded : left_max,
          left_size < not_above_count ? rounded : right_min};
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(find_column_range);
HWY_EXPORT(split_columns);

CoordinateRange compute_coordinate_range(const NodeColumns& node, std::size_t axis) {
  return HWY_DYNAMIC_DISPATCH(find_column_range)(node, axis);
}

NodeSplit split_node(const NodeColumns& node, std::size_t axis, double midpoint) {
  return HWY_DYNAMIC_DISPATCH(split_columns)(node, axis, midpoint);
}

}  // namespace pcqa
#endif
