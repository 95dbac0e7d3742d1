// Selects and sorts the k nearest of shared candidates, for two groups of queries at once.
#if defined(PCQA_SEARCH_VOXEL_VOXEL_SELECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_VOXEL_VOXEL_SELECTOR_INL_H
#undef PCQA_SEARCH_VOXEL_VOXEL_SELECTOR_INL_H
#else
#define PCQA_SEARCH_VOXEL_VOXEL_SELECTOR_INL_H
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>
#include <span>

#include "core/search/knn/sort_rows-inl.h"
#include "core/search/voxel/region_candidates-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Each candidate gives a row of 16-bit keys, with one query in each lane. A key has the candidate's
// reduced distance above its slot, which follows its rank.
//
// The reduced distance is the sum over the axes of (offset^2 >> shift). On a grid of spacing s > 1,
// a query's squared offsets on one axis are all congruent modulo 2 s. So a shift of log2(2 s) drops
// the same amount from each candidate, and keeps their order.
class VoxelSelector {
 public:
  VoxelSelector(std::size_t k, unsigned spacing)
      : k_(k),
        spacing_(static_cast<int>(spacing)),
        shift_(spacing == 1 ? 0 : std::bit_width(spacing)) {}

  // The most candidates that keys with reduced distances up to `limit` can distinguish.
  static std::size_t get_max_candidates(unsigned limit) {
    return 0x1'0000 >> std::bit_width(limit + 1);
  }

  // The largest squared distance that has this reduced distance.
  int expand_distance(int reduced_distance) const { return ((reduced_distance + 3) << shift_) - 3; }

  // An upper bound on the reduced distance.
  float reduce_distance(float squared_distance) const { return squared_distance / (1 << shift_); }

  // Sorts the candidates near the queries in `box`, which `candidates` must cover up to the reduced
  // distance `limit`. If the rows then hold the k nearest, it returns the largest reduced distance
  // among them, and otherwise a higher limit to try. Absent if there are too many rows to sort.
  std::optional<int> sort_candidates(RegionCandidates& candidates,
                                     const std::array<PointLanes, 2>& queries, const Aabbf& box,
                                     int limit) {
    const Vec3f origin = candidates.origin();
    const Aabb<int> local_box{vec3_cast<int>(box.min - origin), vec3_cast<int>(box.max - origin)};
    const int squared_radius = expand_distance(limit);
    const std::span slots = candidates.select_slots(local_box, squared_radius);
    total_row_count_ += slots.size();
    if (slots.size() > kMaxSortedRows) return std::nullopt;
    if (slots.size() < k_) return 2 * limit + 1;
    slot_bits_ = std::bit_width(candidates.buffer().size() - 1);
    const int radius = get_integer_radius(squared_radius);
    const auto fill = [&](std::size_t axis, VecF32 first, VecF32 second) HWY_ATTR {
      fill_table(axis, first - broadcast(origin[axis]), second - broadcast(origin[axis]),
                 candidates.round_up_to_grid(axis, local_box.min[axis] - radius),
                 local_box.max[axis] + radius);
    };
    fill(0, queries[0].x, queries[1].x);
    fill(1, queries[0].y, queries[1].y);
    fill(2, queries[0].z, queries[1].z);
    fill_rows(candidates, slots);
    sort_rows(rows_.data(), (slots.size() + 15) / 16 * 16, k_);
    const VecU32 last = hn::BitCast(kU32Tag, rows_[k_ - 1]);
    return hn::GetLane(hn::MaxOfLanes(kU32Tag, hn::Max(last, hn::ShiftLeft<16>(last)))) >>
           (16 + slot_bits_);
  }

  std::size_t total_row_count() const { return total_row_count_; }

  // Returns k rows of byte offsets into the candidates, for group 0 or 1.
  const std::uint32_t* extract_offsets(std::size_t group_index) {
    static_assert(sizeof(Point) == 1 << 4);
    const VecU32 mask = hn::Set(kU32Tag, ((1U << slot_bits_) - 1) << 4);
    const auto extract = [&](const auto& shift_row) HWY_ATTR {
#pragma GCC unroll 4
      for (std::size_t j = 0, k = k_; j < k; ++j)
        offsets_[j] = shift_row(hn::BitCast(kU32Tag, rows_[j])) & mask;
    };
    if (group_index == 0) {
      extract([](VecU32 keys) HWY_ATTR { return hn::ShiftLeft<4>(keys); });
    } else {
      extract([](VecU32 keys) HWY_ATTR { return hn::ShiftRight<12>(keys); });
    }
    return reinterpret_cast<const std::uint32_t*>(offsets_.data());
  }

 private:
  // Each slot in both halves of a word, since broadcasting a word from memory takes no shuffle.
  static constexpr auto kSlotPairs = [] {
    std::array<float, RegionCandidates::kCapacity> pairs{};
    for (std::uint32_t slot = 0; slot < pairs.size(); ++slot)
      pairs[slot] = std::bit_cast<float>(slot * 0x1'0001);
    return pairs;
  }();

  // Stores one axis's term of the keys, for the grid planes from `begin` to `last`.
  HWY_INLINE void fill_table(std::size_t axis, VecF32 first, VecF32 second, int begin, int last) {
    const VecU16 queries =
        hn::BitCast(kU16Tag, hn::NearestInt(hn::MulAdd(second, broadcast(0x1p16F), first)));
    VecU16 offsets = hn::Set(kU16Tag, begin) - queries;
    const VecU16 saturated = hn::Set(kU16Tag, UINT16_MAX >> slot_bits_);
    const VecU16 scale = hn::Set(kU16Tag, 1 << slot_bits_);
    const int shift = shift_;
    const int spacing = spacing_;
    for (int plane = begin; plane <= last; plane += spacing) {
      tables_[axis][plane] =
          hn::Min(hn::ShiftRightSame(offsets * offsets, shift), saturated) * scale;
      offsets = offsets + hn::Set(kU16Tag, spacing);
    }
  }

  HWY_NOINLINE void fill_rows(const RegionCandidates& candidates,
                              std::span<const std::uint16_t> slots) {
    VecU16* row = rows_.data();
#pragma GCC unroll 4
    for (const std::size_t slot : slots) {
      const auto get_term = [&](std::size_t axis) HWY_ATTR {
        return tables_[axis][candidates.get_column(axis)[slot]];
      };
      *row++ = hn::SaturatedAdd(hn::SaturatedAdd(get_term(0), get_term(1)), get_term(2)) |
               hn::BitCast(kU16Tag, hn::Set(kF32Tag, kSlotPairs[slot]));
    }
#pragma GCC unroll 16
    for (std::size_t j = 0; j < 16; ++j) row[j] = hn::Set(kU16Tag, UINT16_MAX);
  }

  const std::size_t k_;
  const int spacing_;
  const int shift_;
  int slot_bits_ = 0;
  std::size_t total_row_count_ = 0;
  // The odd size spreads the tables over the cache's sets.
  std::array<std::array<VecU16, RegionCandidates::kMaxCoordinate + 44>, 3> tables_;
  // The first group is in the low half of each 32 bits, and the second in the high half.
  std::array<VecU16, kMaxSortedRows + 16> rows_;
  std::array<VecU32, kMaxNeighbours> offsets_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
