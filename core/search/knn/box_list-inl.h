// The bounding boxes of blocks of candidates, in a form that vectors can scan.
#if defined(PCQA_SEARCH_KNN_BOX_LIST_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_BOX_LIST_INL_H
#undef PCQA_SEARCH_KNN_BOX_LIST_INL_H
#else
#define PCQA_SEARCH_KNN_BOX_LIST_INL_H
#endif

#include <array>
#include <cstdint>

#include "core/base/large_array.h"
#include "core/search/distance.h"
#include "core/search/kd_tree/tree.h"
#include "core/simd/compress-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The Minkowski sum of a box and a ball.
struct DilatedBox {
  Aabbf box;
  float squared_radius;

  bool intersects(const Aabbf& other) const {
    return squared_distance(box, other) <= squared_radius;
  }
  bool intersects(const Node& node) const { return intersects(node.box); }

  HWY_INLINE MaskF32 contains(const PointLanes& points) const {
    const auto clamp = [&](VecF32 values, std::size_t axis) HWY_ATTR {
      return hn::Min(hn::Max(values, broadcast(box.min[axis])), broadcast(box.max[axis]));
    };
    return points.squared_distance(clamp(points.x, 0), clamp(points.y, 1), clamp(points.z, 2)) <=
           broadcast(squared_radius);
  }
};

// Six columns of bounds, and one with the index of each block's first point.
class BoxList {
 public:
  // Discards the boxes.
  void reserve(std::size_t count) {
    size_ = 0;
    if (count + kLanes <= starts_.size()) return;
    const std::size_t capacity = round_up_to_lanes(count + count / 4) + 3 * kLanes;
    starts_ = LargeArray<std::uint32_t>(capacity);
    bounds_ = LargeArray<float>(kBoundCount * capacity);
  }

  // Call pad_and_set_size() after the last one.
  HWY_INLINE void set_box(std::size_t index, const Aabbf& box, std::uint32_t start) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
      get_column(axis)[index] = box.min[axis];
      get_column(3 + axis)[index] = box.max[axis];
    }
    starts_[index] = start;
  }

  // Fills the last vector with empty boxes.
  void pad_and_set_size(std::size_t count) {
    size_ = count;
    for (std::size_t i = 0; i < kBoundCount; ++i) {
      hn::StoreU(broadcast(i < 3 ? Aabbf::kInfinity : -Aabbf::kInfinity), kF32Tag,
                 get_column(i) + count);
    }
    hn::StoreU(hn::Zero(kU32Tag), kU32Tag, &starts_[count]);
  }

  // Keeps the boxes of `source` that intersect the region.
  HWY_NOINLINE void assign(const BoxList& source, const DilatedBox& region) {
    reserve(source.size_);
    float* const bounds = bounds_.data();
    std::uint32_t* const starts = starts_.data();
    const std::size_t stride = starts_.size();
    std::size_t count = 0;
    source.scan_boxes(region, [&](const BoxLanes& boxes, MaskF32 selected) HWY_ATTR {
      if (hn::AllFalse(kF32Tag, selected)) return;
      const LaneCompressor compressor(selected);
#pragma GCC unroll 6
      for (std::size_t i = 0; i < kBoundCount; ++i)
        compressor.store(kF32Tag, boxes.bounds[i], bounds + i * stride + count);
      compressor.store(kU32Tag, boxes.starts, starts + count);
      count += compressor.count();
    });
    pad_and_set_size(count);
  }

  // Returns the starts of the blocks that intersect the region, in `storage`.
  HWY_NOINLINE std::span<const std::uint32_t> select_blocks(
      const DilatedBox& region, LargeArray<std::uint32_t>& storage) const {
    if (storage.size() < size_ + kLanes) storage = LargeArray<std::uint32_t>(2 * size_ + kLanes);
    std::uint32_t* const starts = storage.data();
    std::size_t count = 0;
    scan_boxes(region, [&](const BoxLanes& boxes, MaskF32 selected) HWY_ATTR {
      const LaneCompressor compressor(selected);
      compressor.store(kU32Tag, boxes.starts, starts + count);
      count += compressor.count();
    });
    return {starts, count};
  }

 private:
  static constexpr std::size_t kBoundCount = 6;  // The minimum x, y and z, and then the maximum.

  struct BoxLanes {
    std::array<VecF32, kBoundCount> bounds;
    VecU32 starts;
  };

  float* get_column(std::size_t index) { return &bounds_[index * starts_.size()]; }

  // Calls `visit(boxes, mask)` for each vector, with the mask of DilatedBox::intersects.
  template <typename Visit>
  HWY_INLINE void scan_boxes(const DilatedBox region, const Visit& visit) const {
    const float* const bounds = bounds_.data();
    const std::uint32_t* const starts = starts_.data();
    const std::size_t stride = starts_.size();
    for (std::size_t i = 0, end = size_; i < end; i += kLanes) {
      const auto load_bound = [&](std::size_t column) HWY_ATTR {
        return hn::Load(kF32Tag, bounds + column * stride + i);
      };
      const BoxLanes boxes{{load_bound(0), load_bound(1), load_bound(2), load_bound(3),
                            load_bound(4), load_bound(5)},
                           hn::Load(kU32Tag, starts + i)};
      const auto get_squared_gap = [&](std::size_t axis) HWY_ATTR {
        const VecF32 gap =
            hn::Max(hn::Max(boxes.bounds[axis] - broadcast(region.box.max[axis]),
                            broadcast(region.box.min[axis]) - boxes.bounds[3 + axis]),
                    hn::Zero(kF32Tag));
        return gap * gap;
      };
      visit(boxes, get_squared_gap(0) + get_squared_gap(1) + get_squared_gap(2) <=
                       broadcast(region.squared_radius));
    }
  }

  LargeArray<float> bounds_;
  LargeArray<std::uint32_t> starts_;
  std::size_t size_ = 0;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
