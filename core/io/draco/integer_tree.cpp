#include "core/io/draco/integer_tree.h"

#include <draco/compression/bit_coders/direct_bit_decoder.h>
#include <draco/compression/bit_coders/folded_integer_bit_decoder.h>
#include <draco/compression/bit_coders/rans_bit_decoder.h>

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <vector>

#include "core/io/draco/draco_decoders.h"

namespace pcqa::io {
namespace {

// Reads the stream of draco::DirectBitDecoder in place and without branches: a size, and
// little-endian 32-bit words whose most significant bit comes first.
class DracoBitReader {
 public:
  // A read looks up to 8 bytes ahead, which lie in the tree's next stream.
  explicit DracoBitReader(draco::DecoderBuffer& buffer) {
    std::uint32_t bytes = 0;
    expect_intact_draco(buffer.Decode(&bytes) && bytes > 0 && bytes % 4 == 0 &&
                        bytes + std::int64_t{8} <= buffer.remaining_size());
    words_ = buffer.data_head();
    end_bit_ = std::uint64_t{8} * bytes;
    buffer.Advance(bytes);
  }

  void expect_bits(std::uint64_t count) const { expect_intact_draco(bit_ + count <= end_bit_); }

  // `count` is from 0 to 32, and expect_bits must have covered it.
  std::uint32_t read_bits(unsigned count) {
    const std::uint64_t window = std::rotl(load_scalar<std::uint64_t>(words_ + bit_ / 32 * 4), 32)
                                 << bit_ % 32;
    bit_ += count;
    return window >> 1 >> (63 - count);
  }

 private:
  const char* words_ = nullptr;
  std::uint64_t bit_ = 0;
  std::uint64_t end_bit_ = 0;
};

// `kCapacity` is at least the number of components. A small one keeps the nodes cheap to copy.
template <typename NumberDecoder, std::int16_t kCapacity>
class DracoTreeDecoder {
 public:
  DracoTreeDecoder(const DracoTreeShape& shape, std::span<std::uint32_t> rows,
                   const Workers& workers)
      : axis_count_(shape.component_count),
        selects_axis_(shape.compression_level == 6),
        next_row_(rows.data()),
        workers_(workers) {
    Node& root = stack_.emplace_back(Node{.point_count = shape.point_count});
    std::fill_n(root.free_bits.begin(), axis_count_, shape.value_bits);
  }

  void decode_rows(draco::DecoderBuffer& buffer) {
    expect_intact_draco(numbers_.StartDecoding(&buffer));
    DracoBitReader leaf_bits(buffer);
    expect_intact_draco(axes_.StartDecoding(&buffer) && halves_.StartDecoding(&buffer));
    while (!stack_.empty()) {
      poll_cancellation();
      Node& node = stack_.back();
      const std::uint32_t axis = select_axis(node);
      if (node.free_bits[axis] == 0) {
        write_duplicates(node);
      } else if (node.point_count <= 2) {
        write_leaf(node, axis, leaf_bits);
      } else {
        split_top_node(axis);
        continue;
      }
      stack_.pop_back();
    }
  }

 private:
  struct Node {
    std::array<std::uint32_t, kCapacity> corner{};
    std::array<std::int16_t, kCapacity> free_bits{};  // Those that `corner` does not determine.
    std::uint32_t point_count = 0;
    std::uint32_t last_axis = 0;
  };

  void poll_cancellation() {
    if (++step_count_ % 4096 == 0) workers_.check_cancelled();
  }

  std::uint32_t get_next_axis(std::uint32_t axis) const {
    return axis + 1 == axis_count_ ? 0 : axis + 1;
  }

  std::uint32_t select_axis(const Node& node) {
    if (!selects_axis_) return get_next_axis(node.last_axis);
    std::uint32_t axis = 0;
    if (node.point_count >= 64) {
      axes_.DecodeLeastSignificantBits32(4, &axis);
      expect_intact_draco(axis < axis_count_);
      return axis;
    }
    // The first axis with the most free bits.
    std::int16_t max_key = 0;
#pragma GCC unroll 1
    for (std::int16_t i = 0; i < kCapacity; ++i)
      max_key = std::max<std::int16_t>(max_key, node.free_bits[i] << 8 | (255 - i));
    return 255 - max_key % 256;
  }

  void write_duplicates(const Node& node) {
    for (std::uint32_t i = 0; i < node.point_count; ++i) {
      poll_cancellation();
      next_row_ = std::copy_n(node.corner.begin(), axis_count_, next_row_);
    }
  }

  // The free bits of each point are stored as they are, starting with those of `axis`.
  void write_leaf(const Node& node, std::uint32_t axis, DracoBitReader& bits) {
    bits.expect_bits(node.point_count * std::ranges::fold_left(node.free_bits, 0U, std::plus()));
    for (std::uint32_t point = 0; point < node.point_count; ++point) {
      for (std::uint32_t i = 0; i < axis_count_; ++i, axis = get_next_axis(axis))
        next_row_[axis] = node.corner[axis] | bits.read_bits(node.free_bits[axis]);
      next_row_ += axis_count_;
    }
  }

  // Replaces the node with its non-empty halves. The upper half is decoded first.
  void split_top_node(std::uint32_t axis) {
    const std::uint32_t count = stack_.back().point_count;
    std::uint32_t imbalance = 0;
    numbers_.DecodeLeastSignificantBits32(std::bit_width(count) - 1, &imbalance);
    expect_intact_draco(imbalance <= count / 2);
    std::uint32_t lower_count = count / 2 - imbalance;
    if (2 * lower_count != count && !halves_.DecodeNextBit()) lower_count = count - lower_count;

    if (lower_count != 0 && lower_count != count) {
      stack_.push_back(stack_.back());
      narrow_node(stack_.end()[-2], axis, lower_count, /*is_upper=*/false);
      narrow_node(stack_.back(), axis, count - lower_count, /*is_upper=*/true);
    } else {
      narrow_node(stack_.back(), axis, count, /*is_upper=*/lower_count == 0);
    }
  }

  static void narrow_node(Node& node, std::uint32_t axis, std::uint32_t count, bool is_upper) {
    const std::uint32_t offset = std::uint32_t{is_upper} << (node.free_bits[axis] - 1);
    // Whole-array stores, unlike those of one element, are forwarded to the next copy of the node.
#pragma GCC unroll 1
    for (std::uint32_t i = 0; i < kCapacity; ++i) node.corner[i] |= i == axis ? offset : 0;
#pragma GCC unroll 1
    for (std::int16_t i = 0; i < kCapacity; ++i)
      node.free_bits[i] -= i == static_cast<std::int16_t>(axis);
    node.point_count = count;
    node.last_axis = axis;
  }

  const std::uint32_t axis_count_;
  const bool selects_axis_;
  std::uint32_t* next_row_;
  const Workers& workers_;
  std::size_t step_count_ = 0;
  std::vector<Node> stack_;
  NumberDecoder numbers_;
  draco::DirectBitDecoder axes_;
  draco::DirectBitDecoder halves_;
};

}  // namespace

void decode_draco_integer_tree(draco::DecoderBuffer& buffer, const DracoTreeShape& shape,
                               std::span<std::uint32_t> rows, const Workers& workers) {
  expect_intact_draco(shape.compression_level <= 6 && shape.value_bits <= 32 &&
                      shape.component_count > 0);
  const auto decode_with = [&]<typename NumberDecoder> {
    if (shape.component_count <= 8)
      return DracoTreeDecoder<NumberDecoder, 8>(shape, rows, workers).decode_rows(buffer);
    DracoTreeDecoder<NumberDecoder, kMaxDracoComponents>(shape, rows, workers).decode_rows(buffer);
  };
  if (shape.compression_level < 2) return decode_with.operator()<draco::DirectBitDecoder>();
  if (shape.compression_level < 4) return decode_with.operator()<draco::RAnsBitDecoder>();
  decode_with.operator()<draco::FoldedBit32Decoder<draco::RAnsBitDecoder>>();
}

}  // namespace pcqa::io
