// Accumulates the moments of ordered neighbourhoods, one in each lane, on vector instructions.
//
// The 42 sums of a pair do not fit in registers, so several short loops each go over rows that are
// in the first-level cache.
#if defined(PCQA_POINTPCA2_ACCUMULATOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_POINTPCA2_ACCUMULATOR_INL_H
#undef PCQA_POINTPCA2_ACCUMULATOR_INL_H
#else
#define PCQA_POINTPCA2_ACCUMULATOR_INL_H
#endif

#include <array>

#include "core/metrics/pointpca2/formulas-inl.h"
#include "core/search/neighbours.h"
#include "core/simd/packed_u16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The k points of a neighbourhood, in order.
class NeighbourRows {
 public:
  explicit NeighbourRows(std::size_t k) : k_(k) { colours_[k] = hn::Zero(kU32Tag); }

  // Loads the points, and stores the moments of their positions in `sums`.
  HWY_NOINLINE void load_neighbours(const Neighbours& neighbours, NeighbourhoodMoments& sums) {
    const Point* const points = neighbours.points;
    const std::uint32_t* const offsets = neighbours.offsets;
    sums.nearest = load_points(points, offsets).position();
    const Vec3<VecF32> anchor =
        load_points(points, offsets + get_anchor_index(k_) * kLanes).position();
    sums.anchor = anchor;
    Moments<VecF32> moments;
#pragma GCC unroll 3
    for (std::size_t j = 0, k = k_; j < k; ++j) {
      PointLanes point = load_points(points, offsets + j * kLanes);
      colours_[j] = point.payload;
      Vec3<VecF32> offset = point.position() - anchor;
      offsets_[j] = offset;
      moments.add(offset);
    }
    sums.moments = moments;
  }

  // Loads the colours alone.
  HWY_NOINLINE void load_colours(const Point* points, const std::uint32_t* offsets) {
    for (std::size_t j = 0, k = k_; j < k; ++j) {
      colours_[j] = load_points(points, offsets + j * kLanes).payload;
    }
  }

  HWY_NOINLINE void sum_offset_products(const NeighbourRows& a, CrossMoments& cross) const {
    Vec3<Vec3<VecF32>> sums{};
#pragma GCC unroll 3
    for (std::size_t j = 0, k = k_; j < k; ++j) add_outer_product(a.offsets_[j], offsets_[j], sums);
    cross.offsets = sums;
  }

  // For the reference. It keeps the channels for sum_colours_and_products().
  HWY_NOINLINE void sum_colours(NeighbourhoodMoments& sums) {
    accumulate_colours(sums, [&](std::size_t pair, const ChannelPairs& values)
                                 HWY_ATTR { channels_[pair] = values; });
  }

  HWY_NOINLINE void sum_colours_and_products(const NeighbourRows& a, NeighbourhoodMoments& sums,
                                             CrossMoments& cross) const {
    Vec3<VecU32> products{};
    accumulate_colours(sums, [&](std::size_t pair, const ChannelPairs& values) HWY_ATTR {
      products = products + multiply_pairs(a.channels_[pair], values);
    });
    cross.colours = convert_to_floats(products);
  }

 private:
  using ChannelPairs = Vec3<VecU32>;  // Each channel of two points, as 16-bit integers.

  static HWY_INLINE Vec3<VecU32> multiply_pairs(const ChannelPairs& a, const ChannelPairs& b) {
    return {dot_u16_pairs(a.x, b.x), dot_u16_pairs(a.y, b.y), dot_u16_pairs(a.z, b.z)};
  }

  static HWY_INLINE Vec3<VecF32> convert_to_floats(const Vec3<VecU32>& v) {
    return {hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, v.x)),
            hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, v.y)),
            hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, v.z))};
  }

  // Also calls `visit(index, values)` for each two points.
  template <typename Visit>
  HWY_INLINE void accumulate_colours(NeighbourhoodMoments& sums, const Visit& visit) const {
    ChannelPairs pair_sums{};
    Vec3<VecU32> squares{};
#pragma GCC unroll 2
    for (std::size_t pair = 0, end = (k_ + 1) / 2; pair < end; ++pair) {
      const ChannelPairs values = pack_channels_u16(colours_[2 * pair], colours_[2 * pair + 1]);
      pair_sums = pair_sums + values;
      squares = squares + multiply_pairs(values, values);
      visit(pair, values);
    }
    sums.colour_sums = convert_to_floats(
        {sum_u16_pairs(pair_sums.x), sum_u16_pairs(pair_sums.y), sum_u16_pairs(pair_sums.z)});
    sums.colour_squares = convert_to_floats(squares);
  }

  std::array<Vec3<VecF32>, kMaxNeighbours> offsets_;  // From the anchor.
  std::array<VecU32, kMaxNeighbours + 1> colours_;    // A row of zeros follows the last.
  std::array<ChannelPairs, kMaxNeighbours / 2> channels_;
  const std::size_t k_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
