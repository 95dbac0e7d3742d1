// Finds the points of a region without the tree. Ranks follow x and then y, so on each grid plane
// of x, a range of y is one range of ranks.
#if defined(PCQA_SEARCH_VOXEL_SLAB_RANGES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_VOXEL_SLAB_RANGES_INL_H
#undef PCQA_SEARCH_VOXEL_SLAB_RANGES_INL_H
#else
#define PCQA_SEARCH_VOXEL_SLAB_RANGES_INL_H
#endif

#include <array>
#include <span>

#include "core/search/knn/box_list-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The points on equally spaced planes of x, between two integer values of y inclusive.
struct Slab {
  float first_x, spacing;
  std::size_t plane_count;
  float min_y, max_y;
};

// For each plane, the first rank in the slab and the one after its last. All binary searches
// advance together, which overlaps their cache misses.
class SlabRanges {
 public:
  static constexpr std::size_t kMaxPlanes = 256;

  HWY_NOINLINE SlabRanges(std::span<const Point> cloud, const Slab& slab)
      : size_(2 * slab.plane_count) {
    const std::size_t padded_size = round_up_to_lanes(size_);
    std::fill_n(bounds_.begin(), padded_size, 0);
    const VecU32 lanes = hn::Iota(kU32Tag, 0);
    const VecF32 first_xs =
        hn::MulAdd(hn::ConvertTo(kF32Tag, hn::BitCast(kI32Tag, hn::ShiftRight<1>(lanes))),
                   broadcast(slab.spacing), broadcast(slab.first_x));
    const VecF32 x_step = broadcast(0.5F * kLanes * slab.spacing);
    const VecF32 y = hn::OddEven(broadcast(slab.max_y + 1), broadcast(slab.min_y));
    for (std::size_t remaining = cloud.size(); remaining > 0; remaining /= 2) {
      const std::size_t step = (remaining + 1) / 2;
      const Point* const probes = &cloud[step - 1];
      VecF32 x = first_xs;
      for (std::size_t i = 0; i < padded_size; i += kLanes, x = x + x_step) {
        const PointLanes probe =
            load_records([&](std::size_t lane) { return probes + bounds_[i + lane]; });
        const MaskF32 is_before = hn::Or(probe.x < x, hn::And(probe.x == x, probe.y < y));
        const VecU32 advance =
            hn::IfThenElseZero(hn::RebindMask(kU32Tag, is_before), hn::Set(kU32Tag, step));
        hn::Store(hn::Load(kU32Tag, &bounds_[i]) + advance, kU32Tag, &bounds_[i]);
      }
    }
  }

  std::size_t count_points() const {
    std::size_t count = 0;
    for (std::size_t i = 0; i < size_; i += 2) count += bounds_[i + 1] - bounds_[i];
    return count;
  }

  // Stores the ascending ranks of the points that are also in `region`. The cloud must have a
  // whole vector of points.
  HWY_NOINLINE void select_ranks(std::span<const Point> cloud, const DilatedBox region,
                                 LargeArray<std::uint32_t>& ranks) const {
    ranks.clear();
    ranks.resize(count_points() + kLanes);
    std::uint32_t* const output = ranks.data();
    const std::uint32_t last_start = cloud.size() - kLanes;  // Of a vector inside the cloud.
    std::size_t count = 0;
    for (std::size_t i = 0; i < size_; i += 2) {
      const std::uint32_t end = bounds_[i + 1];
      for (std::uint32_t begin = bounds_[i]; begin < end; begin += kLanes) {
        const std::uint32_t start = std::min(begin, last_start);
        const VecU32 lane_ranks = hn::Iota(kU32Tag, 0) + hn::Set(kU32Tag, start);
        const auto is_in_range =
            lane_ranks - hn::Set(kU32Tag, begin) < hn::Set(kU32Tag, end - begin);
        const LaneCompressor inside(hn::And(region.contains(load_points(&cloud[start])),
                                            hn::RebindMask(kF32Tag, is_in_range)));
        inside.store(kU32Tag, lane_ranks, output + count);
        count += inside.count();
      }
    }
    ranks.resize(count);
  }

 private:
  std::size_t size_;  // Of `bounds_`: two for each plane.
  alignas(64) std::array<std::uint32_t, 2 * kMaxPlanes> bounds_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
