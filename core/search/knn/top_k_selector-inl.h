// Selects and sorts the k nearest of the candidates.
#if defined(PCQA_SEARCH_KNN_TOP_K_SELECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_TOP_K_SELECTOR_INL_H
#undef PCQA_SEARCH_KNN_TOP_K_SELECTOR_INL_H
#else
#define PCQA_SEARCH_KNN_TOP_K_SELECTOR_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>

#include "core/search/knn/candidate_list-inl.h"
#include "core/search/knn/key_encoders-inl.h"
#include "core/search/knn/sort_nearly_sorted-inl.h"
#include "core/search/knn/sort_rows-inl.h"
#include "core/search/neighbours.h"
#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// For each query of a group, the keys of the candidates in its shell: a few more than k of them.
class TopKSelector {
 public:
  TopKSelector(std::size_t k, bool has_integer_coordinates)
      : k_(k), has_integer_coordinates_(has_integer_coordinates) {}

  // Starts a group, with the low end of each query's shell, and candidates from a buffer of this
  // size.
  void start_group(const QueryGroup& group, const std::array<float, kLanes>& shell_starts,
                   std::size_t buffer_size) {
    group_ = &group;
    shell_starts_ = shell_starts;
    const VecF32 all = hn::LoadU(kF32Tag, shell_starts.data());
    lowest_ = reduce_min(all);
    from_zero_ = hn::AllTrue(kF32Tag, all == hn::Zero(kF32Tag));
    slot_bits_ = std::max<int>(std::bit_width(buffer_size), RoundedKeyEncoder::kMinSlotBits);
    lossless_ = true;
  }

  // Fills the lists of `Count` lanes from `first` on, replacing their contents.
  template <std::size_t Count>
  HWY_INLINE void fill_lists(std::size_t first, std::span<const float, Count> depths,
                             const CandidateBlocks& from) {
    const float depth = std::ranges::max(depths);
    const IntegerKeyEncoder integer(depth, slot_bits_);
    if (has_integer_coordinates_ && from_zero_ && integer.is_representable())
      return fill_with_encoder<Count>(integer, first, depths, from);
    const RoundedKeyEncoder rounded(depth, slot_bits_);
    lossless_ = lossless_ && rounded.is_lossless(lowest_, has_integer_coordinates_);
    if (from_zero_) return fill_with_encoder<Count>(rounded, first, depths, from);
    fill_with_encoder<Count>(ShellKeyEncoder(rounded), first, depths, from);
  }

  std::size_t get_length(std::size_t lane) const { return counts_[lane]; }

  // Each list must have from k to kMaxSortedRows keys. Returns k rows of byte offsets into
  // `buffer`.
  const std::uint32_t* sort_lists(const Point* buffer) {
    const std::size_t count = transpose_lists(group_->ranks.size());
    sort_rows(rows_.data(), count, lossless_ ? k_ : count);
    if (!lossless_ && has_equal_distances(std::min(k_ + 1, count))) {
      sort_by_exact_distance(buffer, count);
    } else {
      convert_keys_to_offsets(k_);
    }
    return reinterpret_cast<const std::uint32_t*>(rows_.data());
  }

 private:
  static constexpr std::size_t kOverrun = 512;
  // The odd size spreads the lists over the cache's sets.
  static constexpr std::size_t kStride = kMaxSortedRows + kOverrun + 9 * kMaxLanes;

  static HWY_INLINE VecU32 get_padding() { return hn::Set(kU32Tag, UINT32_MAX); }

  std::uint32_t* get_list(std::size_t lane) { return &keys_[lane * kStride]; }

  template <std::size_t Count, typename Keys>
  HWY_NOINLINE void fill_with_encoder(const Keys keys, std::size_t first,
                                      std::span<const float, Count> depths,
                                      const CandidateBlocks& from) {
    std::array<PointLanes, Count> centres;
    std::array<VecF32, Count> starts;
    std::array<VecF32, Count> limits;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < Count; ++i) {
      centres[i] = broadcast(group_->points[first + i]);
      starts[i] = broadcast(shell_starts_[first + i]);
      limits[i] = keys.get_limit(depths[i]);
      counts_[first + i] = 0;
    }
    const CandidateColumns columns = from.columns;
    // A list that is too long to sort is still counted, but writes over its own end.
    const auto get_list_end = [&](std::size_t lane) {
      return get_list(lane) + std::min(counts_[lane], kMaxSortedRows);
    };
    for (auto remaining = from.starts; !remaining.empty();) {
      const auto chunk = remaining.first(std::min(remaining.size(), kOverrun / kLanes));
      remaining = remaining.subspan(chunk.size());
      std::array<std::uint32_t*, Count> ends;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) ends[i] = get_list_end(first + i);
      // Keys are stored one block after they are tested, which hides the latency of each mask.
      std::array<KeysInShell, Count> encoded;
#pragma GCC unroll 8
      for (auto& pending : encoded)
        pending = {hn::Zero(kU32Tag), LaneCompressor(hn::FirstN(kF32Tag, 0))};
      const auto store_keys = [&](std::size_t i) HWY_ATTR __attribute__((always_inline)) {
        encoded[i].inside.store(kU32Tag, encoded[i].keys, ends[i]);
        ends[i] += encoded[i].inside.count();
      };
      for (const std::uint32_t start : chunk) {
        const PointLanes points = columns.load(start);
#pragma GCC unroll 8
        for (std::size_t i = 0; i < Count; ++i) {
          store_keys(i);
          encoded[i] = keys.encode_keys(points, centres[i], starts[i], limits[i]);
        }
      }
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i) store_keys(i);
#pragma GCC unroll 8
      for (std::size_t i = 0; i < Count; ++i)
        counts_[first + i] += ends[i] - get_list_end(first + i);
    }
  }

  HWY_INLINE void convert_keys_to_offsets(std::size_t count) {
    static_assert(sizeof(Point) == 1 << 4);
    const VecU32 slot_mask = hn::Set(kU32Tag, (1U << slot_bits_) - 1);
#pragma GCC unroll 4
    for (std::size_t j = 0; j < count; ++j) rows_[j] = hn::ShiftLeft<4>(rows_[j] & slot_mask);
  }

  // Turns the lists into rows with one query in each lane. Returns the number of rows.
  std::size_t transpose_lists(std::size_t queries) {
    for (std::size_t lane = queries; lane < kLanes; ++lane) {
      counts_[lane] = counts_[queries - 1];
      std::copy_n(get_list(queries - 1), counts_[lane], get_list(lane));
    }
    std::array<std::int32_t, kLanes> lengths;
    std::ranges::copy(counts_, lengths.begin());
    const std::size_t count = (std::ranges::max(counts_) + 15) / 16 * 16;
    const std::uint32_t* const keys = keys_.data();
    for (std::size_t j = 0; j < count; j += 4) {
      const PointLanes four =
          load_records([&](std::size_t lane) { return keys + lane * kStride + j; });
      rows_[j] = hn::BitCast(kU32Tag, four.x);
      rows_[j + 1] = hn::BitCast(kU32Tag, four.y);
      rows_[j + 2] = hn::BitCast(kU32Tag, four.z);
      rows_[j + 3] = four.payload;
    }
    // The sign of length - 1 - j marks the rows past the end of a list.
    auto remaining = hn::LoadU(kI32Tag, lengths.data()) - hn::Set(kI32Tag, k_ + 1);
    for (std::size_t j = k_; j < count; ++j, remaining = remaining - hn::Set(kI32Tag, 1)) {
      rows_[j] = rows_[j] | hn::BitCast(kU32Tag, hn::BroadcastSignBit(remaining));
    }
    return count;
  }

  HWY_INLINE bool has_equal_distance_bits(VecU32 differing_bits) const {
    return !hn::AllFalse(kU32Tag,
                         hn::ShiftRightSame(differing_bits, slot_bits_) == hn::Zero(kU32Tag));
  }

  bool has_equal_distances(std::size_t begin, std::size_t end) const {
    VecU32 closest = get_padding();

#pragma GCC unroll 4
    for (std::size_t j = begin + 1; j < end; ++j)
      closest = hn::Min(closest, rows_[j] ^ rows_[j - 1]);
    return has_equal_distance_bits(closest);
  }

  // A lattice shows its ties in the first few rows.
  bool has_equal_distances(std::size_t count) const {
    const std::size_t few = std::min<std::size_t>(count, 8);
    return has_equal_distances(0, few) || has_equal_distances(few - 1, count);
  }

  // Rounding can make unequal distances equal, and those rows may be out of order. Non-negative
  // floats sort as their bit patterns do. Leaves offsets in the rows.
  HWY_NOINLINE void sort_by_exact_distance(const Point* buffer, std::size_t count) {
    std::size_t end = std::max<std::size_t>(k_, 3);
    while (end < count && has_equal_distance_bits(rows_[end] ^ rows_[k_ - 1])) ++end;

    // Past the k-th row, padding reads slot 0, and gets the largest distance.
    for (std::size_t j = k_; j < end; ++j) {
      const auto is_padding = rows_[j] == get_padding();
      rows_[j] = hn::IfThenZeroElse(is_padding, rows_[j]);
      exact_[j] = hn::IfThenElseZero(is_padding, hn::Set(kU32Tag, INT32_MAX));
    }
    convert_keys_to_offsets(end);
    const PointLanes queries = load_points(group_->points.data());
    const auto get_row_distances = [&](std::size_t j) HWY_ATTR __attribute__((always_inline)) {
      const auto* offsets = reinterpret_cast<const std::uint32_t*>(&rows_[j]);
      return hn::BitCast(kU32Tag, load_points(buffer, offsets).squared_distance(queries));
    };
    for (std::size_t j = 0; j < k_; ++j) exact_[j] = get_row_distances(j);
    for (std::size_t j = k_; j < end; ++j) exact_[j] = exact_[j] | get_row_distances(j);
    sort_nearly_sorted_rows(exact_.data(), rows_.data(), end);
  }

  const std::size_t k_;
  const bool has_integer_coordinates_;
  const QueryGroup* group_ = nullptr;
  std::array<float, kLanes> shell_starts_{};
  float lowest_ = 0;
  bool from_zero_ = false;  // Every shell is a ball.
  int slot_bits_ = 0;
  bool lossless_ = false;  // The keys of this group hold their distances exactly.
  std::array<std::uint32_t, kLanes * kStride> keys_;
  std::array<std::size_t, kLanes> counts_;
  std::array<VecU32, kMaxSortedRows> rows_;
  std::array<VecU32, kMaxSortedRows> exact_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
