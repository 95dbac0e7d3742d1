#include "core/model/forest.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cstdint>

#include "core/base/large_array.h"
#include "pcqa/v1/model.pb.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/model/forest.cpp"
#include <hwy/foreach_target.h>

#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Descends several trees breadth first, with the set of rows that reaches each node. The rows of a
// breakdown are similar, so they share most nodes, and the loads of one level are independent.
class ForestTraversal {
 public:
  static constexpr int kMaxTrees = 32;

  ForestTraversal(std::span<const double> inputs, std::size_t row_count)
      : row_count_(row_count),
        stride_(round_up_to_lanes(row_count)),
        columns_(inputs.size() / row_count * stride_, 0),
        level_(kMaxTrees * row_count + 1),
        splits_(level_.size()),
        next_level_(level_.size()),
        leaves_(level_.size()),
        outputs_(level_.size()) {
    const std::size_t input_count = inputs.size() / row_count;
    for (std::size_t row = 0; row < row_count; ++row) {
      for (std::size_t input = 0; input < input_count; ++input) {
        columns_[input * stride_ + row] = static_cast<float>(
            std::clamp<double>(inputs[row * input_count + input], -FLT_MAX, FLT_MAX));
      }
    }
  }

  void accumulate_trees(const v1::Forest& forest, int first_tree, std::span<double> sums) {
    const auto tree_count = std::min(kMaxTrees, forest.trees_size() - first_tree);
    for (int i = 0; i < tree_count; ++i) {
      const v1::Forest::Tree& tree = forest.trees(first_tree + i);
      trees_[i] = {tree.right_offsets().data(), tree.inputs().data(), tree.values().data()};
      level_[i] = {UINT64_MAX >> (kMaxBatchRows - row_count_), static_cast<std::uint32_t>(i), 0};
    }
    leaf_count_ = 0;
    for (std::size_t size = tree_count; size > 0; level_.swap(next_level_))
      size = descend_level(std::span(level_).first(size));

    for (const auto& [rows, tree, node] : std::span(leaves_).first(leaf_count_)) {
      for (std::uint64_t bits = rows; bits != 0; bits &= bits - 1)
        outputs_[tree * row_count_ + std::countr_zero(bits)] = trees_[tree].values[node];
    }
    for (int tree = 0; tree < tree_count; ++tree) {
      for (std::size_t row = 0; row < row_count_; ++row)
        sums[row] += outputs_[tree * row_count_ + row];
    }
  }

 private:
  struct TreeArrays {
    const std::uint32_t* right_offsets;  // 0 in a leaf.
    const std::uint32_t* inputs;
    const float* values;
  };

  struct Visit {
    std::uint64_t rows;
    std::uint32_t tree;
    std::uint32_t node;
  };

  struct Split {
    std::uint64_t left_rows;
    std::uint32_t right_offset;
  };

  HWY_INLINE std::uint64_t find_rows_at_most(std::uint32_t input, float threshold) const {
    std::uint64_t rows = 0;
    const float* const column = &columns_[input * stride_];
#pragma GCC unroll 16
    for (std::size_t row = 0; row < kMaxBatchRows; row += kLanes) {
      if (row == stride_) break;
      const VecF32 values = hn::LoadU(kF32Tag, column + row);
      rows |= std::uint64_t{get_mask_bits(values <= broadcast(threshold))} << row;
    }
    return rows;
  }

  // A loop of its own, since a load may wait for earlier stores whose addresses are not yet known.
  void evaluate_splits(std::span<const Visit> level) {
    for (std::size_t i = 0; const auto& [rows, tree, node] : level) {
      const TreeArrays& arrays = trees_[tree];
      const std::uint32_t right_offset = arrays.right_offsets[node];
      splits_[i++] = {find_rows_at_most(arrays.inputs[node], arrays.values[node]), right_offset};
      __builtin_prefetch(arrays.right_offsets + node + right_offset);
      __builtin_prefetch(arrays.inputs + node + right_offset);
      __builtin_prefetch(arrays.values + node + right_offset);
    }
  }

  // Fills `next_level_`, and returns its size. Each append is unconditional, and is overwritten if
  // its set is empty: a branch would be unpredictable.
  std::size_t descend_level(std::span<const Visit> level) {
    evaluate_splits(level);
    std::size_t size = 0;
    std::size_t leaf_count = leaf_count_;
    for (std::size_t i = 0; i < level.size(); ++i) {
      const auto [rows, tree, node] = level[i];
      const auto [left_rows, right_offset] = splits_[i];
      const std::uint64_t split_rows = right_offset != 0 ? rows : 0;
      leaves_[leaf_count] = {rows, tree, node};
      leaf_count += right_offset == 0;
      next_level_[size] = {split_rows & left_rows, tree, node + 1};
      size += (split_rows & left_rows) != 0;
      next_level_[size] = {split_rows & ~left_rows, tree, node + right_offset};
      size += (split_rows & ~left_rows) != 0;
    }
    leaf_count_ = leaf_count;
    return size;
  }

  const std::size_t row_count_;
  const std::size_t stride_;
  LargeArray<float> columns_;  // `stride_` values for each input.
  std::array<TreeArrays, kMaxTrees> trees_{};
  // The sets of one tree are disjoint, so it has at most `row_count_` elements in each of these.
  LargeArray<Visit> level_;
  LargeArray<Split> splits_;
  LargeArray<Visit> next_level_;
  LargeArray<Visit> leaves_;
  LargeArray<float> outputs_;
  std::size_t leaf_count_ = 0;
};

void traverse_forest(const v1::Forest& forest, std::span<const double> inputs,
                     std::span<double> sums) {
  ForestTraversal traversal(inputs, sums.size());
  for (int first = 0; first < forest.trees_size(); first += ForestTraversal::kMaxTrees)
    traversal.accumulate_trees(forest, first, sums);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(traverse_forest);

void accumulate_forest(const v1::Forest& forest, std::span<const double> inputs,
                       std::span<double> sums) {
  HWY_DYNAMIC_DISPATCH(traverse_forest)(forest, inputs, sums);
}

}  // namespace pcqa
#endif
