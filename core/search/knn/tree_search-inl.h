// A search that traverses the tree for each query.
#if defined(PCQA_SEARCH_KNN_TREE_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_TREE_SEARCH_INL_H
#undef PCQA_SEARCH_KNN_TREE_SEARCH_INL_H
#else
#define PCQA_SEARCH_KNN_TREE_SEARCH_INL_H
#endif

#include <algorithm>
#include <cmath>

#include "core/search/cloud_index.h"
#include "core/search/kd_tree/traversal.h"
#include "core/search/knn/key_selector.h"
#include "core/search/knn/packet_search-inl.h"
#include "core/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Returns a vector's worth of `ranks` from `first` on. If fewer remain, they are copied to
// `padded`, where the last one repeats.
HWY_INLINE const std::uint32_t* get_lane_ranks(std::span<const std::uint32_t> ranks,
                                               std::size_t first,
                                               std::array<std::uint32_t, kLanes>& padded) {
  if (HWY_LIKELY(first + kLanes <= ranks.size())) return &ranks[first];
  padded.fill(ranks.back());
  std::ranges::copy(ranks.subspan(first), padded.begin());
  return padded.data();
}

// The points of `ranks`, from `first` on, with their ranks as payload. Unused lanes repeat the
// last.
HWY_INLINE PointLanes gather_points(const Point* points, std::span<const std::uint32_t> ranks,
                                    std::size_t first) {
  std::array<std::uint32_t, kLanes> padded;
  const std::uint32_t* const lane_ranks = get_lane_ranks(ranks, first, padded);
  PointLanes loaded = load_records([&](std::size_t lane) { return points + lane_ranks[lane]; });
  loaded.payload = hn::LoadU(kU32Tag, lane_ranks);
  return loaded;
}

// Finds the k nearest points for any geometry, at about ten times the usual cost or more. A
// TraversalPolicy, for one query at a time.
class TreeSearch final : public PerQuerySearch {
 public:
  TreeSearch(const CloudIndex& cloud, const SearchRequest& request)
      : PerQuerySearch(cloud.points(), request), index_(cloud), packet_search_(cloud, request) {}

  Neighbours find(const QueryGroup& group) override {
    if (!should_search_packet(group)) return PerQuerySearch::find(group);
    scanned_leaf_count_ = packet_search_.search_group(group);
    return make_neighbours(group, [&](std::size_t lane) { return packet_search_.sort_keys(lane); });
  }

  std::span<const NeighbourKey> find_nearest(const Point& query) override {
    query_ = query;
    selector_.reset(request_.k);
    scanned_leaf_count_ = 0;
    traverse_nearest_first(index_.tree(), index_.tree().root(), *this);
    return selector_.sort_keys();
  }

  // Looks only at `ranks`, of which there are at least k.
  std::span<const NeighbourKey> find_nearest_among(std::span<const std::uint32_t> ranks,
                                                   const Point& query) {
    query_ = query;
    selector_.reset(request_.k);
    // Strided order: in rank order each run could be nearer than the last, and nothing be pruned.
    constexpr std::size_t kRounds = 8;
    for (std::size_t round = 0; round < kRounds; ++round) {
      for (std::size_t i = round * kLeafPoints; i < ranks.size(); i += kRounds * kLeafPoints) {
        scan_ranks(ranks.subspan(i, std::min(kLeafPoints, ranks.size() - i)));
      }
    }
    return selector_.sort_keys();
  }

  // The count for the last traversal.
  std::size_t scanned_leaf_count() const { return scanned_leaf_count_; }

  NeighbourKey compute_lower_bound(const Node& node) const {
    return index_.compute_min_key(node, query_, selector_.bound());
  }

  bool should_visit(NeighbourKey lower_bound) const { return lower_bound < selector_.bound(); }

  void visit_leaf(const Node& leaf) {
    count_scanned_leaf(request_, scanned_leaf_count_);
    scan_ranks(index_.tree().get_ranks(leaf));
  }

 private:
  // A packet pays where the last traversal was long, and the group is small next to the distance of
  // that traversal's neighbours, so that all its queries need the same leaves.
  bool should_search_packet(const QueryGroup& group) const {
    constexpr std::size_t kMinScannedLeaves = 32;
    return scanned_leaf_count_ >= kMinScannedLeaves &&
           8 * group.box.get_longest_extent() < std::sqrt(get_squared_distance(selector_.bound()));
  }

  void scan_ranks(std::span<const std::uint32_t> ranks) {
    const VecF32 max_distance = broadcast(get_squared_distance(selector_.bound()));
    for (std::size_t i = 0; i < ranks.size(); i += kLanes) {
      const VecF32 distances =
          gather_points(cloud_.data(), ranks, i).squared_distance(broadcast(query_));
      if (hn::AllFalse(kF32Tag, distances <= max_distance)) continue;
      std::array<float, kLanes> squared;
      hn::StoreU(distances, kF32Tag, squared.data());
      for (std::size_t lane = 0; lane < std::min(kLanes, ranks.size() - i); ++lane) {
        selector_.add_key(make_neighbour_key(squared[lane], ranks[i + lane]));
      }
    }
    selector_.tighten_bound();
  }

  const CloudIndex& index_;
  Point query_{};
  KeySelector selector_;
  std::size_t scanned_leaf_count_ = 0;
  PacketSearch packet_search_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
