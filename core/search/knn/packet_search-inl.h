// A search that traverses the tree once for a whole group of queries.
#if defined(PCQA_SEARCH_KNN_PACKET_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_PACKET_SEARCH_INL_H
#undef PCQA_SEARCH_KNN_PACKET_SEARCH_INL_H
#else
#define PCQA_SEARCH_KNN_PACKET_SEARCH_INL_H
#endif

#include <array>
#include <bit>

#include "core/search/cloud_index.h"
#include "core/search/kd_tree/traversal.h"
#include "core/search/knn/key_selector.h"
#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Finds the k nearest points to close queries that each need thousands of distances, because the
// cloud is too far away for float to tell its points apart, or surrounds them. With a query in each
// lane, all of them cost little more than one. A TraversalPolicy.
class PacketSearch {
 public:
  struct LowerBound {
    NeighbourKey key;  // For the first query, which determines the traversal order.
    const Node* node;

    bool operator<(const LowerBound& other) const { return key < other.key; }
  };

  PacketSearch(const CloudIndex& cloud, const SearchRequest& request)
      : cloud_(cloud), request_(request) {}

  // Returns the number of leaves scanned.
  std::size_t search_group(const QueryGroup& group) {
    queries_ = group.points.data();
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      selectors_[lane].reset(request_.k);
      update_bound(lane);
    }
    scanned_leaf_count_ = 0;
    traverse_nearest_first(cloud_.tree(), cloud_.tree().root(), *this);
    return scanned_leaf_count_;
  }

  std::span<const NeighbourKey> sort_keys(std::size_t lane) { return selectors_[lane].sort_keys(); }

  LowerBound compute_lower_bound(const Node& node) const { return {compute_key(node, 0), &node}; }

  bool should_visit(const LowerBound& bound) const {
    if (bound.key < selectors_[0].bound()) return true;
    for (std::size_t lane = 1; lane < kLanes; ++lane) {
      if (compute_key(*bound.node, lane) < selectors_[lane].bound()) return true;
    }
    return false;
  }

  HWY_NOINLINE void visit_leaf(const Node& leaf) {
    count_scanned_leaf(request_, scanned_leaf_count_);
    const PointLanes queries = load_points(queries_);
    // Non-negative floats compare as their bit patterns do.
    const auto max_distances = hn::LoadU(kI32Tag, max_distance_bits_.data());
    const VecU32 max_ranks = hn::LoadU(kU32Tag, max_ranks_.data());
    const Point* const points = cloud_.points().data();
    std::uint32_t changed_lanes = 0;
    for (const std::uint32_t rank : cloud_.tree().get_ranks(leaf)) {
      const VecF32 distances = queries.squared_distance(broadcast(points[rank]));
      // -1 where the rank would win a tie.
      const auto tie_break =
          hn::BitCast(kI32Tag, hn::VecFromMask(kU32Tag, hn::Set(kU32Tag, rank) < max_ranks));
      std::uint32_t lanes = get_mask_bits(
          hn::RebindMask(kF32Tag, hn::BitCast(kI32Tag, distances) + tie_break < max_distances));
      if (HWY_LIKELY(lanes == 0)) continue;
      changed_lanes |= lanes;
      std::array<float, kLanes> by_lane;
      hn::StoreU(distances, kF32Tag, by_lane.data());
      for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        selectors_[lane].add_key(make_neighbour_key(by_lane[lane], rank));
      }
    }
    for (; changed_lanes != 0; changed_lanes &= changed_lanes - 1) {
      update_bound(std::countr_zero(changed_lanes));
    }
  }

 private:
  NeighbourKey compute_key(const Node& node, std::size_t lane) const {
    return cloud_.compute_min_key(node, queries_[lane], selectors_[lane].bound());
  }

  void update_bound(std::size_t lane) {
    selectors_[lane].tighten_bound();
    max_distance_bits_[lane] =
        std::bit_cast<std::int32_t>(get_squared_distance(selectors_[lane].bound()));
    max_ranks_[lane] = get_rank(selectors_[lane].bound());
  }

  const CloudIndex& cloud_;
  const SearchRequest request_;
  const Point* queries_ = nullptr;
  std::size_t scanned_leaf_count_ = 0;
  std::array<KeySelector, kLanes> selectors_;
  std::array<std::int32_t, kLanes> max_distance_bits_{};  // The selectors' bounds, as two vectors.
  std::array<std::uint32_t, kLanes> max_ranks_{};
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
