#include "core/search/voxel/voxel_search.h"

#include <algorithm>
#include <utility>

#include "core/search/cloud_index.h"
#include "core/search/knn/simd_search.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/voxel/voxel_search.cpp"
#include <hwy/foreach_target.h>

#include "core/search/voxel/region_candidates-inl.h"
#include "core/search/voxel/voxel_selector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Searches a batch of two groups at a time, within a distance that is estimated from the previous
// batch. The estimate affects the speed, and never the result.
class VoxelSearch final : public NeighbourSearch {
 public:
  VoxelSearch(const CloudIndex& cloud, const CloudIndex& queries, const SearchRequest& request)
      : cloud_(cloud),
        queries_(queries),
        request_(request),
        candidates_(cloud, queries, request),
        selector_(request.k, *cloud.voxel_spacing()),
        estimate_(1 + selector_.reduce_distance(0.3F * request.k * *cloud.voxel_spacing() *
                                                *cloud.voxel_spacing())) {}

  Neighbours find(const QueryGroup& group) override {
    const auto leaf_ranks = queries_.tree().get_ranks(*group.regions[2]);
    const std::size_t group_index = (group.ranks.data() - leaf_ranks.data()) / kLanes;
    const auto batch = leaf_ranks.subspan(group_index / 2 * 2 * kLanes);
    if (std::exchange(batch_start_, batch.data()) != batch.data()) {
      is_batch_sorted_ = search_or_skip_batch(group, batch);
    }
    if (!is_batch_sorted_) return find_in_fallback(group);
    const CandidateBuffer& buffer = candidates_.buffer();
    const bool has_new_points =
        std::exchange(returned_version_, buffer.version()) != buffer.version();
    return {buffer.points(), buffer.ranks().data(), selector_.extract_offsets(group_index % 2),
            kLanes,          buffer.size(),         has_new_points};
  }

 private:
  // Sparse, uneven or thick clouds need many rows and small regions, and the fallback is then
  // faster. Work is counted in sorted rows, and compared with the fallback's typical cost.
  bool search_or_skip_batch(const QueryGroup& group, std::span<const std::uint32_t> ranks) {
    constexpr std::size_t kSkippedQueries = 16'384;
    constexpr float kMaxExcessCost = 16;
    constexpr float kMinExcessCost = -60;
    if (skipped_batch_count_ > 0) {
      --skipped_batch_count_;
      return false;
    }
    const float fallback_cost = 160 + 2.7F * request_.k;
    const std::size_t previous_work = count_work();
    const bool is_sorted = search_batch(group, ranks);
    const float excess = (count_work() - previous_work) / fallback_cost - (is_sorted ? 1 : -1);
    excess_cost_ = std::max(excess_cost_ + excess, kMinExcessCost);
    if (excess_cost_ > kMaxExcessCost) {
      excess_cost_ = 0;
      skipped_batch_count_ = kSkippedQueries / (2 * kLanes);
    }
    return is_sorted;
  }

  std::size_t count_work() const {
    return selector_.total_row_count() + candidates_.total_point_count() * 4 / 3;
  }

  // The batch is the start of `ranks`.
  bool search_batch(const QueryGroup& group, std::span<const std::uint32_t> ranks) {
    constexpr float kMaxEstimate = 255;
    const Point* const points = queries_.points().data();
    const PointLanes first = gather_points(points, ranks, 0);
    const std::array queries{first,
                             ranks.size() > kLanes ? gather_points(points, ranks, kLanes) : first};
    BoundsAccumulator box;
    for (const std::uint32_t rank : ranks.first(std::min(ranks.size(), 2 * kLanes)))
      box.extend(points[rank]);
    while (estimate_ < kMaxEstimate) {
      const int limit = static_cast<int>(estimate_);
      if (!candidates_.cover_leaf(group, selector_.expand_distance(limit),
                                  VoxelSelector::get_max_candidates(limit)))
        return false;
      const std::optional needed =
          selector_.sort_candidates(candidates_, queries, box.get_bounds(), limit);
      if (!needed) return false;
      if (*needed <= limit) {
        estimate_ = std::lerp(estimate_, *needed * 1.05F + 0.7F, 0.15F);
        return true;
      }
      estimate_ = std::min(*needed, 2 * limit + 1);
    }
    return false;
  }

  Neighbours find_in_fallback(const QueryGroup& group) {
    if (!fallback_) fallback_ = make_simd_search(cloud_, queries_, request_);
    Neighbours found = fallback_->find(group);
    if (std::exchange(returned_version_, 0) != 0) found.has_new_points = true;
    const std::size_t last = group.ranks.size() - 1;
    estimate_ = 1 + selector_.reduce_distance(squared_distance(
                        found.get_point(request_.k - 1, last), group.points[last]));
    return found;
  }

  const CloudIndex& cloud_;
  const CloudIndex& queries_;
  const SearchRequest request_;
  RegionCandidates candidates_;
  VoxelSelector selector_;
  std::unique_ptr<NeighbourSearch> fallback_;
  const std::uint32_t* batch_start_ = nullptr;  // In the ranks of the queries' tree.
  bool is_batch_sorted_ = false;
  std::size_t returned_version_ = 0;     // That of the last result, or 0 for the fallback's.
  std::size_t skipped_batch_count_ = 0;  // Batches that go straight to the fallback.
  float excess_cost_ = 0;                // Over the fallback, in batches.
  float estimate_;  // A reduced distance that includes k points for each query.
};

NeighbourSearch* create_voxel_search(const CloudIndex& cloud, const CloudIndex& queries,
                                     const SearchRequest& request) {
  return new VoxelSearch(cloud, queries, request);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(create_voxel_search);

std::unique_ptr<NeighbourSearch> make_voxel_search(const CloudIndex& cloud,
                                                   const CloudIndex& queries,
                                                   const SearchRequest& request) {
  return std::unique_ptr<NeighbourSearch>(
      HWY_DYNAMIC_DISPATCH(create_voxel_search)(cloud, queries, request));
}

}  // namespace pcqa
#endif
