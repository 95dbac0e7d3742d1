// Boundary points that lie in nearly the same direction from some close queries.
#if defined(PCQA_SEARCH_RADIUS_LARGE_SORTED_CONE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_LARGE_SORTED_CONE_INL_H
#undef PCQA_SEARCH_RADIUS_LARGE_SORTED_CONE_INL_H
#else
#define PCQA_SEARCH_RADIUS_LARGE_SORTED_CONE_INL_H
#endif

#include <array>
#include <numeric>

#include "core/search/distance.h"
#include "core/search/radius/large/moment_row-inl.h"
#include "core/search/radius/large/normalized_frame-inl.h"
#include "core/search/radius/moment_tree-inl.h"
#include "core/search/radius/point_batch-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The points are sorted by distance, so a sphere holds all those before a short band, some in the
// band, and none after it. Prefix sums give the moments of any run of them by one subtraction.
class SortedCone {
 public:
  static constexpr std::size_t kMaxPoints = 2048;
  static constexpr std::size_t kWindow = 32;  // Points tested at once.

  SortedCone(const MomentTree& cloud, const Radius& radius) : cloud_(cloud), radius_(radius) {}

  // `directions` bounds the unit vectors to the points. Moments are of offsets from the point at
  // the tree index `anchor`.
  void assign(TreeIndices tree_indices, const Aabbf& directions, const NormalizedFrame& frame,
              std::size_t anchor) {
    directions_ = directions;
    size_ = tree_indices.size();
    sort_by_distance(tree_indices, frame);
    compute_prefix_sums(frame, anchor);
  }

  // The sum of the first `count` points.
  const MomentRow& get_prefix_sum(std::size_t count) const { return sums_[count]; }

  // Stores where the band of the sphere around each offset `a` begins and ends.
  //
  // Along a unit vector w, that sphere ends at t + sqrt(1 - a a + t t), where t = w a. This grows
  // with t, so the bounds of the directions give those of the band.
  HWY_INLINE void find_bands(const Vec3<VecF32>& a, std::uint32_t* begins,
                             std::uint32_t* ends) const {
    const Vec3<VecF32> low = multiply_elementwise(a, directions_.min);
    const Vec3<VecF32> high = multiply_elementwise(a, directions_.max);
    const VecF32 min_projection =
        hn::Min(low.x, high.x) + hn::Min(low.y, high.y) + hn::Min(low.z, high.z);
    const VecF32 max_projection =
        hn::Max(low.x, high.x) + hn::Max(low.y, high.y) + hn::Max(low.z, high.z);
    const VecF32 residual = broadcast(1) - dot(a, a);
    const VecF32 tolerance = broadcast(NormalizedFrame::kTolerance);
    std::array<std::int32_t, kLanes> first, last;
    store_bins(
        min_projection + hn::Sqrt(mul_add(min_projection, min_projection, residual)) - tolerance,
        first.data());
    store_bins(
        max_projection + hn::Sqrt(mul_add(max_projection, max_projection, residual)) + tolerance,
        last.data());
#pragma GCC unroll 16
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      begins[lane] = starts_[first[lane]];
      ends[lane] = starts_[last[lane] + 1];
    }
  }

  // A bit for each of kWindow points from `first`, set where the sphere of query `i` holds it.
  template <std::size_t Size>
  HWY_INLINE std::uint32_t test_window(const NormalizedOffsets<Size>& offsets, const Point* queries,
                                       std::size_t i, std::size_t first) const {
    const Vec3<VecF32> a{broadcast(offsets.x[i]), broadcast(offsets.y[i]), broadcast(offsets.z[i])};
    const VecF32 start = broadcast(offsets.half_square[i] - 0.5F);
    std::uint32_t inside = 0;
    VecF32 min_margin = broadcast(1);
#pragma GCC unroll 8
    for (std::size_t j = 0; j < kWindow; j += kLanes) {
      const Vec3<VecF32> p = offsets_.load(first + j);
      // Half of the squared distance less 1.
      VecF32 excess = start + hn::LoadU(kF32Tag, &offsets_.half_square[first + j]);
      excess = hn::NegMulAdd(p.x, a.x, hn::NegMulAdd(p.y, a.y, hn::NegMulAdd(p.z, a.z, excess)));
      min_margin = hn::Min(min_margin, hn::Abs(excess));
      inside |= get_mask_bits(excess < hn::Zero(kF32Tag)) << j;
    }
    if (HWY_LIKELY(hn::AllFalse(kF32Tag, min_margin < broadcast(NormalizedFrame::kTolerance)))) {
      return inside;
    }
    return test_window_in_double(queries[i], first);
  }

 private:
  static constexpr std::size_t kCapacity = kMaxPoints + kBatchPadding;

  static HWY_INLINE Vec3<VecF32> multiply_elementwise(const Vec3<VecF32>& v, const Vec3f& corner) {
    return {v.x * broadcast(corner[0]), v.y * broadcast(corner[1]), v.z * broadcast(corner[2])};
  }

  // As many bins as points, evenly over their distances.
  HWY_INLINE void store_bins(VecF32 distances, std::int32_t* bins) const {
    const VecF32 bin = (distances - broadcast(nearest_)) * broadcast(bins_per_unit_);
    const VecF32 bounded = hn::Min(hn::Max(bin, hn::Zero(kF32Tag)), broadcast(last_bin_));
    hn::StoreU(hn::ConvertTo(kI32Tag, bounded), kI32Tag, bins);
  }

  // Sorts by bin only: the order within a bin is irrelevant.
  HWY_NOINLINE void sort_by_distance(TreeIndices tree_indices, const NormalizedFrame frame) {
    std::array<float, kCapacity> distances;
    VecF32 low = broadcast(Aabbf::kInfinity);
    VecF32 high = hn::Zero(kF32Tag);
    for (std::size_t i = 0; i < tree_indices.size(); i += kLanes) {
      const Vec3<VecF32> offset =
          frame.normalize_offset(gather_points(cloud_.points(), tree_indices, i));
      const VecF32 distance = hn::Sqrt(dot(offset, offset));
      hn::StoreU(distance, kF32Tag, &distances[i]);
      low = hn::Min(low, distance);
      high = hn::Max(high, distance);
    }
    nearest_ = reduce_min(low);
    last_bin_ = static_cast<float>(size_ - 1);
    bins_per_unit_ =
        static_cast<float>(size_) / (reduce_max(high) - nearest_ + NormalizedFrame::kTolerance);

    std::array<std::int32_t, kCapacity> bins;
    for (std::size_t i = 0; i < tree_indices.size(); i += kLanes) {
      store_bins(hn::LoadU(kF32Tag, &distances[i]), &bins[i]);
    }
    std::fill_n(starts_.begin(), size_ + 1, 0);
    for (std::size_t i = 0; i < tree_indices.size(); ++i) ++starts_[bins[i]];
    std::inclusive_scan(starts_.begin(), starts_.begin() + size_ + 1, starts_.begin());
    for (std::size_t i = 0; i < tree_indices.size(); ++i)
      tree_indices_[--starts_[bins[i]]] = tree_indices[i];
  }

  HWY_NOINLINE void compute_prefix_sums(const NormalizedFrame frame, std::size_t anchor) {
    const TreeIndices tree_indices(tree_indices_.data(), size_);
    const AttributeView colours = cloud_.colours();
    const bool has_colour = !colours.in_tree_order.empty();
    const Vec3F64 position_anchor = to_vec3<VecF64>(cloud_.points()[anchor]);
    const Vec3F64 colour_anchor = to_vec3<VecF64>(has_colour ? colours.get_value(anchor) : Point{});
    sums_[0] = {};
    RowAccumulator sum(sums_[0]);
    for (std::size_t i = 0; i < tree_indices.size(); i += kLanes) {
      const PointLanes points = gather_points(cloud_.points(), tree_indices, i);
      offsets_.store(i, frame.normalize_offset(points));
      const PointLanes colour =
          has_colour ? colours.gather_values(tree_indices, i) : broadcast(Point{});
      sum.add_lanes(to_vec3<VecF64>(points) - position_anchor,
                    to_vec3<VecF64>(colour) - colour_anchor, &sums_[i + 1]);
    }
    // Windows run on past the end, into points that no sphere holds.
    for (std::size_t i = 0; i < kWindow; i += kLanes) {
      offsets_.store(size_ + i, to_vec3<VecF32>(Point{2, 0, 0, {}}));
    }
  }

  HWY_NOINLINE std::uint32_t test_window_in_double(const Point& query, std::size_t first) const {
    std::uint32_t inside = 0;
    for (std::size_t i = 0; i < std::min(kWindow, size_ - first); ++i) {
      const double distance =
          precise_squared_distance(cloud_.points()[tree_indices_[first + i]], query);
      inside |= std::uint32_t{distance <= radius_.squared} << i;
    }
    return inside;
  }

  const MomentTree& cloud_;
  const Radius radius_;
  Aabbf directions_;
  std::size_t size_ = 0;
  float nearest_ = 0;
  float bins_per_unit_ = 0;
  float last_bin_ = 0;
  std::array<std::uint32_t, kCapacity> starts_;  // Each bin's start in the arrays below.
  std::array<std::uint32_t, kCapacity> tree_indices_;
  NormalizedOffsets<kCapacity> offsets_;
  std::array<MomentRow, kCapacity> sums_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
