// The candidates of a few hundred queries, in rank order.
#if defined(PCQA_SEARCH_VOXEL_REGION_CANDIDATES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_VOXEL_REGION_CANDIDATES_INL_H
#undef PCQA_SEARCH_VOXEL_REGION_CANDIDATES_INL_H
#else
#define PCQA_SEARCH_VOXEL_REGION_CANDIDATES_INL_H
#endif

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "core/search/knn/candidate_buffer-inl.h"
#include "core/search/voxel/slab_ranges-inl.h"
#include "core/simd/packed_u16-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

HWY_INLINE int get_integer_radius(float squared_radius) {
  return static_cast<int>(std::sqrt(squared_radius));
}

// The points near a subtree of the queries, with small integer coordinates in a local frame.
class RegionCandidates {
 public:
  static constexpr std::size_t kCapacity = 2048;
  static constexpr int kMaxCoordinate = 255;  // The square of an offset fits in 16 bits.
  static_assert(kMaxCoordinate < SlabRanges::kMaxPlanes);

  RegionCandidates(const CloudIndex& cloud, const CloudIndex& queries, const SearchRequest& request)
      : cloud_(cloud), query_tree_(queries.tree()), buffer_(cloud, request) {}

  // Includes every point within `squared_radius` of the group's leaf. Returns false if that would
  // take more than `max_count` points, or coordinates above kMaxCoordinate.
  bool cover_leaf(const QueryGroup& group, float squared_radius, std::size_t max_count) {
    constexpr std::size_t kMaxQueries = 1024;
    constexpr float kMargin = 1.3F;  // Allows for larger radii in the rest of the region.
    max_count = std::min(max_count, kCapacity);
    const Node& leaf = *group.regions[2];
    if (squared_radius <= squared_radius_ && region_->begin <= leaf.begin &&
        leaf.end <= region_->end && buffer_.size() <= max_count)
      return true;
    squared_radius_ = -1;
    if (std::exchange(tile_, group.regions[0]) != group.regions[0]) uses_slabs_ = true;
    for (region_ = group.regions[0]; region_ != &leaf;) {
      const float expected_count = points_per_query_ * region_->size();
      if (region_->size() <= kMaxQueries && expected_count <= max_count &&
          collect_points(squared_radius * kMargin, max_count))
        return true;
      const auto children = query_tree_.children(*region_);
      region_ = &children[leaf.begin < children[0].end ? 0 : 1];
    }
    return collect_points(squared_radius, max_count);
  }

  const CandidateBuffer& buffer() const { return buffer_; }
  std::size_t total_point_count() const { return total_point_count_; }  // In all regions so far.
  const Vec3f& origin() const { return origin_; }                       // Of the local frame.
  // The local coordinates on one axis, by slot.
  const std::uint16_t* get_column(std::size_t axis) const { return columns_[axis].data(); }

  // The local coordinate of the cloud's first grid plane at or after `coordinate`.
  int round_up_to_grid(std::size_t axis, int coordinate) const {
    const auto plane = static_cast<int>(cloud_.cloud().bounds.min[axis] - origin_[axis]);
    return coordinate + ((plane - coordinate) & (*cloud_.voxel_spacing() - 1));
  }

  // Returns the ascending slots of the points within `squared_radius` of a box in the local frame.
  // The region must cover them.
  HWY_NOINLINE std::span<const std::uint16_t> select_slots(const Aabb<int>& box,
                                                           int squared_radius) {
    const int radius = get_integer_radius(squared_radius);
    const std::size_t begin = plane_starts_[box.min.x - radius];
    const std::size_t end = plane_starts_[box.max.x + radius + 1];
    const auto broadcast_u16 = [](int value) HWY_ATTR { return hn::Set(kU16Tag, value); };
    const Vec3<VecU16> low{broadcast_u16(box.min.x), broadcast_u16(box.min.y),
                           broadcast_u16(box.min.z)};
    const Vec3<VecU16> high{broadcast_u16(box.max.x), broadcast_u16(box.max.y),
                            broadcast_u16(box.max.z)};
    const VecU16 limit = broadcast_u16(squared_radius);
    std::array<std::uint8_t, kCapacity / 8 + 16> masks;
    const std::size_t first = begin / (2 * kLanes) * (2 * kLanes);
    std::size_t mask_count = 0;
    for (std::size_t i = first; i < end; i += 2 * kLanes) {
      const auto get_squared_gap = [&](std::size_t axis) HWY_ATTR {
        const VecU16 values = hn::Load(kU16Tag, &columns_[axis][i]);
        const VecU16 gap =
            hn::SaturatedSub(values, high[axis]) | hn::SaturatedSub(low[axis], values);
        return gap * gap;
      };
      const VecU16 distance = hn::SaturatedAdd(
          hn::SaturatedAdd(get_squared_gap(0), get_squared_gap(1)), get_squared_gap(2));
      mask_count +=
          hn::StoreMaskBits(kU16Tag, hn::Min(distance, limit) == distance, &masks[mask_count]);
    }
    std::size_t count = expand_mask_bits({masks.data(), mask_count}, first, slots_.data());
    // The last vector can extend beyond the points.
    while (count > 0 && slots_[count - 1] >= end) --count;
    return {slots_.data(), count};
  }

 private:
  HWY_NOINLINE bool collect_points(float squared_radius, std::size_t max_count) {
    const float radius = get_integer_radius(squared_radius);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      origin_[axis] = region_->box.min[axis] - radius;
      if (region_->box.max[axis] + radius - origin_[axis] > kMaxCoordinate) return false;
    }
    const DilatedBox dilated_box{region_->box, squared_radius};
    uses_slabs_ = uses_slabs_ && scan_slab(dilated_box, radius);
    if (uses_slabs_ && slab_ranks_.size() <= max_count) {
      buffer_.assign_ranks(slab_ranks_);
    } else if (uses_slabs_ || !buffer_.collect_points(dilated_box, max_count)) {
      count_region_points(max_count + max_count / 4);
      return false;
    }
    count_region_points(buffer_.size());
    squared_radius_ = squared_radius;
    store_columns();
    return true;
  }

  void count_region_points(std::size_t count) {
    total_point_count_ += count;
    points_per_query_ = static_cast<float>(count) / region_->size();
  }

  // Fills `slab_ranks_`. Returns false where the slab is much larger than the region, as on a wall
  // along z.
  bool scan_slab(const DilatedBox& region, float radius) {
    constexpr std::size_t kMaxSlabPoints = 8 * kCapacity;
    const int spacing = *cloud_.voxel_spacing();
    const int first = round_up_to_grid(0, 0);
    const int last = static_cast<int>(region.box.max.x + radius - origin_.x);
    const std::size_t plane_count = (last + spacing - first) / spacing;
    const SlabRanges ranges(cloud_.points(), {origin_.x + first, static_cast<float>(spacing),
                                              plane_count, origin_.y, region.box.max.y + radius});
    if (ranges.count_points() > kMaxSlabPoints || cloud_.points().size() < kLanes) return false;
    ranges.select_ranks(cloud_.points(), region, slab_ranks_);
    return true;
  }

  void store_columns() {
    const std::size_t count = buffer_.size();
    const Point* const points = buffer_.points();
    const PointLanes origin = broadcast(Point{origin_.x, origin_.y, origin_.z, {}});
    const hn::Rebind<std::uint16_t, decltype(kI32Tag)> narrow_tag;
    for (std::size_t i = 0; i < count; i += kLanes) {
      const Vec3<VecF32> local = compute_offset(origin, load_points(points + i));
#pragma GCC unroll 3
      for (std::size_t axis = 0; axis < 3; ++axis)
        hn::Store(hn::DemoteTo(narrow_tag, hn::NearestInt(local[axis])), narrow_tag,
                  &columns_[axis][i]);
    }
    const auto x = std::span(columns_[0]).first(count);
    auto start = x.begin();
    plane_starts_.fill(count);
    for (int plane = 0; start != x.end(); ++plane) {
      start = std::lower_bound(start, x.end(), plane);
      plane_starts_[plane] = start - x.begin();
    }
  }

  const CloudIndex& cloud_;
  const Tree& query_tree_;
  CandidateBuffer buffer_;
  LargeArray<std::uint32_t> slab_ranks_;
  const Node* tile_ = nullptr;
  const Node* region_ = nullptr;
  float squared_radius_ = -1;   // Around `region_`. Negative while there are no candidates.
  float points_per_query_ = 0;  // In the last region.
  Vec3f origin_{};
  bool uses_slabs_ = true;  // Until one in this tile is too large.
  std::size_t total_point_count_ = 0;
  // The odd size spreads the columns over the cache's sets.
  alignas(64) std::array<std::array<std::uint16_t, kCapacity + 11 * 32>, 3> columns_{};
  std::array<std::uint16_t, kMaxCoordinate + 2>
      plane_starts_;  // The first slot with each x or more.
  std::array<std::uint16_t, kCapacity + 8> slots_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
