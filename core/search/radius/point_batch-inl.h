// Lists of points, of fixed capacity, that are filled a vector at a time.
#if defined(PCQA_SEARCH_RADIUS_POINT_BATCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_POINT_BATCH_INL_H
#undef PCQA_SEARCH_RADIUS_POINT_BATCH_INL_H
#else
#define PCQA_SEARCH_RADIUS_POINT_BATCH_INL_H
#endif

#include <algorithm>
#include <array>

#include "core/search/radius/point_set_moments-inl.h"
#include "core/search/radius/query_volume-inl.h"
#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The first `count` lanes, or all of them.
HWY_INLINE MaskF32 make_prefix_mask(std::size_t count) {
  return hn::FirstN(kF32Tag, std::min(count, kLanes));
}

// The box around each lane's box.
HWY_INLINE Aabbf reduce_bounds(const Vec3<VecF32>& low, const Vec3<VecF32>& high) {
  return {{reduce_min(low.x), reduce_min(low.y), reduce_min(low.z)},
          {reduce_max(high.x), reduce_max(high.y), reduce_max(high.z)}};
}

// A batch may exceed its size by one leaf. The odd size also keeps their arrays from competing for
// the same sets of the cache.
constexpr std::size_t kBatchPadding = kLeafPoints + 3 * kMaxLanes;

template <std::size_t Size>
struct IndexBatch {
  static constexpr std::size_t kSize = Size;

  std::array<std::uint32_t, Size + kBatchPadding> tree_indices;
  std::size_t size = 0;

  TreeIndices get_indices() const { return {tree_indices.data(), size}; }

  // Stores the selected lanes from index `at`, and returns the index after them.
  HWY_INLINE std::size_t store_selected(std::size_t at, const PointLanes& points,
                                        LaneCompressor selected) {
    selected.store(kU32Tag, points.payload, &tree_indices[at]);
    return at + selected.count();
  }
};

// Points with their tree indices as payload.
template <std::size_t Size>
struct PointBatch : IndexBatch<Size> {
  std::array<float, Size + kBatchPadding> x, y, z;

  HWY_INLINE PointLanes load(std::size_t at) const {
    return {hn::LoadU(kF32Tag, &x[at]), hn::LoadU(kF32Tag, &y[at]), hn::LoadU(kF32Tag, &z[at]),
            hn::LoadU(kU32Tag, &this->tree_indices[at])};
  }

  HWY_INLINE std::size_t store_selected(std::size_t at, const PointLanes& points,
                                        LaneCompressor selected) {
    selected.store(kF32Tag, points.x, &x[at]);
    selected.store(kF32Tag, points.y, &y[at]);
    selected.store(kF32Tag, points.z, &z[at]);
    return IndexBatch<Size>::store_selected(at, points, selected);
  }
};

// Appends each of `count` points, from `load(i)`, to `interior`, to `boundary` or to neither.
template <typename Load, typename InteriorBatch, typename BoundaryBatch>
HWY_INLINE void classify_points(std::size_t count, const Load& load, const QueryVolume volume,
                                InteriorBatch& interior, BoundaryBatch& boundary) {
  std::size_t interior_count = interior.size;
  std::size_t boundary_count = boundary.size;
  for (std::size_t i = 0; i < count; i += kLanes) {
    const PointLanes points = load(i);
    const QueryVolume::Classification selected =
        volume.classify_lanes(points, make_prefix_mask(count - i));
    interior_count = interior.store_selected(interior_count, points, selected.interior);
    boundary_count = boundary.store_selected(boundary_count, points, selected.boundary);
  }
  interior.size = interior_count;
  boundary.size = boundary_count;
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
