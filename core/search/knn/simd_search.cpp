#include "core/search/knn/simd_search.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/search/cloud_index.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/knn/simd_search.cpp"
#include <hwy/foreach_target.h>

#include "core/search/knn/dilated_box-inl.h"
#include "core/search/knn/knn_upper_bound-inl.h"
#include "core/search/knn/top_k_selector-inl.h"
#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Finds, for each query, a distance that includes slightly more than k points, and sorts those. The
// distance is estimated from the previous queries, which affects the speed but never the result.
// There are three sources of candidates, each slower and more general than the previous one:
//
//   1. the group's box, dilated by the estimated radius;
//   2. the KnnUpperBound of its leaf, after a bad estimate or far from the cloud;
//   3. a search of the tree for each query.
class SimdSearch final : public NeighbourSearch {
 public:
  SimdSearch(const CloudIndex& cloud, const CloudIndex& queries, const SearchRequest& request)
      : k_(request.k),
        min_target_length_(1.1F * k_ + 4),
        accepted_length_((k_ * 7 / 4 + 18) / 16 * 16),
        buffer_(cloud, request),
        tree_search_(cloud, request),
        dilated_boxes_(buffer_, queries.cloud().has_integer_coordinates),
        upper_bounds_(cloud, buffer_, tree_search_),
        selector_(request.k, cloud.cloud().has_integer_coordinates &&
                                 queries.cloud().has_integer_coordinates) {
    depth_scales_.fill(1);
  }

  Neighbours find(const QueryGroup& group) override {
    if (std::exchange(first_group_, false)) estimate_depth(group.points.front());
    const bool is_selected = select_candidates(group);
    depth_scales_.fill(1);
    if (!is_selected) {
      depth_ = 0;
      returned_version_ = 0;
      return tree_search_.find(group);
    }
    const std::uint32_t* offsets = selector_.sort_lists(buffer_.points());
    const bool has_new_points =
        std::exchange(returned_version_, buffer_.version()) != buffer_.version();
    const Neighbours found{buffer_.points(), buffer_.ranks().data(), offsets,
                           kLanes,           buffer_.size(),         has_new_points};
    const std::size_t last = group.ranks.size() - 1;
    update_depth_estimate(squared_distance(found.get_point(0, last), group.points[last]),
                          shell_starts_[last] + depth_);
    return found;
  }

  void set_density_hints(std::span<const float> squared_distances) override {
    const VecF32 hints = hn::LoadU(kF32Tag, squared_distances.data());
    const float mean = hn::GetLane(hn::SumOfLanes(kF32Tag, hints)) / kLanes;
    if (!(mean > 1 / kMaxDepth && mean < kMaxDepth)) return;
    const float previous_mean = std::exchange(mean_hint_, mean);
    if (is_far_ || previous_mean == 0) return;
    depth_ *= std::clamp(mean / previous_mean, 0.25F, 4.0F);
    const VecF32 scales = hn::Min(hn::Max(hints / broadcast(mean), broadcast(0.5F)), broadcast(2));
    hn::StoreU(scales, kF32Tag, depth_scales_.data());
  }

 private:
  static constexpr float kMaxDepth = 1e30F;  // Keeps the keys' bias finite.

  void estimate_depth(const Point& query) {
    const auto nearest = tree_search_.find_nearest(query);
    const float closest = get_squared_distance(nearest.front());
    update_depth_estimate(
        closest, std::lerp(closest, get_squared_distance(nearest.back()), min_target_length_ / k_));
  }

  // A failure costs more than the tree search that follows it, so repeated ones back off.
  bool select_candidates(const QueryGroup& group) {
    constexpr std::size_t kMaxSkippedGroups = 64;
    if (skipped_group_count_ > 0) {
      --skipped_group_count_;
      return false;
    }
    if (select_from_dilated_box(group) || select_from_upper_bound(group)) {
      backoff_ /= 2;
      return true;
    }
    skipped_group_count_ = backoff_;
    backoff_ = std::min(2 * backoff_ + 1, kMaxSkippedGroups);
    return false;
  }

  bool select_from_dilated_box(const QueryGroup& group) {
    if (is_far_) return false;
    shell_starts_ = {};
    // Replacing the buffer invalidates the lists, so they are filled again.
    for (int attempt = 0; attempt < 4 && depth_ > 0 && depth_ < kMaxDepth; ++attempt) {
      const auto candidates = dilated_boxes_.find_candidates(
          group, {group.box, depth_ * reduce_max(hn::LoadU(kF32Tag, depth_scales_.data()))});
      if (!candidates) return false;
      const std::size_t buffer = buffer_.version();
      const auto get_candidates = [&](std::size_t lane, float depth) {
        const Vec3f query = get_position(group.points[lane]);
        const auto blocks = dilated_boxes_.find_candidates(group, {{query, query}, depth});
        return buffer_.version() == buffer ? blocks : std::nullopt;
      };
      if (fill_lists(group, *candidates, get_candidates)) return true;
      if (buffer_.version() == buffer) return false;
    }
    return false;
  }

  bool select_from_upper_bound(const QueryGroup& group) {
    // Shells now start at each query's nearest point, so a depth measured from zero does not apply.
    if (!std::exchange(is_far_, true)) depth_ = 0;
    depth_scales_.fill(1);
    const CandidateList* list = upper_bounds_.find_for_leaf(group);
    if (list == nullptr) return false;
    const std::optional candidates = list->get_all_blocks();
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      shell_starts_[lane] = find_min_distance(*candidates, group.points[lane]);
      if (shell_starts_[lane] >= kMaxDepth) return false;
    }
    if (depth_ == 0) depth_ = find_kth_distance(*candidates, group.points[0]) - shell_starts_[0];
    return depth_ < kMaxDepth &&
           fill_lists(group, *candidates, [&](std::size_t, float) { return candidates; });
  }

  // `candidates` cover the current depth. `get_candidates(lane, depth)` returns those for one query
  // at another depth, if any, and invalidates earlier ones.
  template <typename GetCandidates>
  bool fill_lists(const QueryGroup& group, const CandidateBlocks& candidates,
                  const GetCandidates& get_candidates) {
    constexpr std::size_t kLanesPerPass = std::min<std::size_t>(kLanes, 4);
    const float estimate = depth_;
    // Among many candidates, trying again costs more than sorting a long list.
    const std::size_t extra_length =
        std::clamp(candidates.size() / 8, accepted_length_, kMaxSortedRows) - accepted_length_;
    max_length_ = accepted_length_ + extra_length;
    target_length_ = min_target_length_ + 0.3F * extra_length;
    std::array<float, kLanes> depths;
    hn::StoreU(broadcast(estimate) * hn::LoadU(kF32Tag, depth_scales_.data()), kF32Tag,
               depths.data());
    selector_.start_group(group, shell_starts_, buffer_.size());
    for (std::size_t first = 0; first < group.ranks.size(); first += kLanesPerPass) {
      selector_.fill_lists<kLanesPerPass>(
          first, std::span(depths).subspan(first).template first<kLanesPerPass>(), candidates);
    }
    std::uint32_t total = 0;
    for (std::size_t lane = 0; lane < group.ranks.size(); ++lane) {
      const std::size_t length = selector_.get_length(lane);
      total += length;
      if (HWY_UNLIKELY(!is_valid_length(length)) &&
          !refill_list(group, lane, depths[lane], get_candidates))
        return false;
    }
    // Damped, since in a volume the count grows faster than the squared radius.
    const float shortfall = 1 - total / (target_length_ * group.ranks.size());
    if (std::abs(shortfall) < 0.4F) depth_ = estimate * (1 + 0.55F * shortfall);
    min_target_length_ = std::max(min_target_length_ - 0.001F * k_, 1.06F * k_ + 3);
    return true;
  }

  bool is_valid_length(std::size_t length) const { return length >= k_ && length <= max_length_; }

  // After a list came out too short or too long at `estimate`: interpolates between the depths
  // tried.
  template <typename GetCandidates>
  HWY_NOINLINE bool refill_list(const QueryGroup& group, std::size_t lane, float estimate,
                                const GetCandidates& get_candidates) {
    if (selector_.get_length(lane) < k_) {
      min_target_length_ = std::min(min_target_length_ + 0.004F * k_, 1.12F * k_ + 5);
    }
    const auto fill = [&](float depth) {
      depth_ = depth;
      const auto candidates = depth < kMaxDepth ? get_candidates(lane, depth) : std::nullopt;
      if (!candidates) return false;
      selector_.fill_lists<1>(lane, std::array{depth}, *candidates);
      return true;
    };
    struct Trial {
      float depth, length;
    };
    Trial under{0, -0.5F};
    std::optional<Trial> over;
    depth_ = estimate;
    for (int attempt = 0; attempt < 6 && depth_ > 0; ++attempt) {
      const Trial last{depth_, static_cast<float>(selector_.get_length(lane))};
      (last.length < k_ ? under : over.emplace()) = last;
      const auto between = [&] {
        const float fraction = (target_length_ - under.length) / (over->length - under.length);
        return std::lerp(under.depth, over->depth, std::clamp(fraction, 0.2F, 0.85F));
      };
      const float growth =
          std::min(target_length_ / (last.length + 0.5F), attempt == 0 ? 1.6F : 3.0F);
      if (!fill(over ? between() : last.depth * growth)) return false;
      if (is_valid_length(selector_.get_length(lane))) return true;
    }

    // The estimate was far off, or so many points tie that no depth gives a good length.
    const auto candidates = get_candidates(lane, over ? over->depth : depth_);
    return candidates && candidates->size() >= k_ &&
           fill(find_kth_distance(*candidates, group.points[lane]) - shell_starts_[lane]) &&
           selector_.get_length(lane) <= kMaxSortedRows;
  }

  static float find_min_distance(const CandidateBlocks& candidates, const Point& query) {
    const PointLanes centre = broadcast(query);
    VecF32 nearest = broadcast(Aabbf::kInfinity);
    for (const std::uint32_t start : candidates.starts) {
      nearest = hn::Min(nearest, candidates.columns.load(start).squared_distance(centre));
    }
    return reduce_min(nearest);
  }

  float find_kth_distance(const CandidateBlocks& candidates, const Point& query) {
    distances_.resize(candidates.size());
    for (std::size_t i = 0; i < candidates.size(); i += kLanes) {
      hn::Store(
          candidates.columns.load(candidates.starts[i / kLanes]).squared_distance(broadcast(query)),
          kF32Tag, &distances_[i]);
    }
    std::nth_element(distances_.begin(), distances_.begin() + k_ - 1, distances_.end());
    return distances_[k_ - 1];
  }

  // A dilated box is wasteful once the neighbours lie in a thin shell far from their query.
  void update_depth_estimate(float nearest, float high) {
    is_far_ = nearest > 0.4F * high;
    depth_ = is_far_ ? std::max(high - nearest, 0.0F) : high;
  }

  const std::size_t k_;
  float min_target_length_;            // Increases while lists come out shorter than k.
  const std::size_t accepted_length_;  // A list up to this length is never refilled.
  float target_length_ = 0;            // For the current group's lists.
  std::size_t max_length_ = 0;
  CandidateBuffer buffer_;
  TreeSearch tree_search_;
  DilatedBoxCache dilated_boxes_;
  UpperBoundCache upper_bounds_;
  TopKSelector selector_;
  LargeArray<float> distances_;
  std::size_t returned_version_ = 0;        // The buffer version of the last result, or 0.
  std::size_t skipped_group_count_ = 0;     // Groups that go straight to the tree search.
  std::size_t backoff_ = 0;                 // That count after the next failure.
  std::array<float, kLanes> depth_scales_;  // Each query's depth as a multiple of `depth_`.
  float mean_hint_ = 0;
  bool first_group_ = true;
  bool is_far_ = false;                       // Shells start at the nearest point, and not at 0.
  std::array<float, kLanes> shell_starts_{};  // Where each query's shell starts.
  float depth_ = 0;  // The estimated shell depth, in squared distance. 0 if there is none.
};

NeighbourSearch* create_simd_search(const CloudIndex& cloud, const CloudIndex& queries,
                                    const SearchRequest& request) {
  return new SimdSearch(cloud, queries, request);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(create_simd_search);

std::unique_ptr<NeighbourSearch> make_simd_search(const CloudIndex& cloud,
                                                  const CloudIndex& queries,
                                                  const SearchRequest& request) {
  return std::unique_ptr<NeighbourSearch>(
      HWY_DYNAMIC_DISPATCH(create_simd_search)(cloud, queries, request));
}

}  // namespace pcqa
#endif
