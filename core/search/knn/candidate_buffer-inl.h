// The part of a cloud that a search has fetched from the tree.
#if defined(PCQA_SEARCH_KNN_CANDIDATE_BUFFER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_CANDIDATE_BUFFER_INL_H
#undef PCQA_SEARCH_KNN_CANDIDATE_BUFFER_INL_H
#else
#define PCQA_SEARCH_KNN_CANDIDATE_BUFFER_INL_H
#endif

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/search/cloud_index.h"
#include "core/search/knn/box_list-inl.h"
#include "core/search/knn/candidate_list-inl.h"
#include "core/search/knn/rank_sorter-inl.h"
#include "core/search/knn/simd_search.h"
#include "core/search/knn/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Copies of the points in one region, in rank order. A point's position here is its slot.
class CandidateBuffer {
 public:
  CandidateBuffer(const CloudIndex& cloud, const SearchRequest& request)
      : cloud_(cloud), request_(request) {}

  std::size_t size() const { return ranks_.size(); }
  const Point* points() const { return points_.data(); }
  std::span<const std::uint32_t> ranks() const { return ranks_; }
  // Changes whenever the buffer does, which makes all candidates taken from it stale.
  std::size_t version() const { return version_; }

  // A region has `intersects(Node)` and `contains(PointLanes)`. If it has more than `max_count`
  // points, this changes nothing and returns false.
  template <typename Region>
  bool collect_points(const Region& region, std::size_t max_count = kMaxCandidates) {
    max_count_ = max_count;
    found_.clear();
    pending_count_ = 0;
    if (!visit_subtree(cloud_.tree().root(), region) || !filter_pending(region)) return false;
    sort_(found_.data(), found_.size(), hwy::SortAscending());
    assign_ranks(found_);
    return true;
  }

  // Takes the points with these ascending ranks, and leaves other values in `ranks`.
  void assign_ranks(LargeArray<std::uint32_t>& ranks) {
    std::swap(ranks, ranks_);
    copy_ranked_points(cloud_.points(), ranks_, request_, points_);
    ++version_;
  }

  // The blocks that the boxes from collect_blocks() refer to.
  const CandidateColumns& block_columns() const { return blocks_.columns(); }

  // Like collect_points(), but keeps whole blocks of the tree's leaves, and returns their
  // boxes.
  HWY_NOINLINE bool collect_blocks(const DilatedBox region, BoxList& boxes) {
    leaves_.clear();
    if (!list_leaves(cloud_.tree().root(), region)) return false;
    blocks_.reserve(leaves_.size() * kLeafPoints);
    boxes.reserve(leaves_.size() * kLeafPoints / kLanes);
    unsorted_.clear();  // Growing then copies nothing.
    unsorted_.resize(leaves_.size() * kLeafPoints);
    Point* const unsorted = unsorted_.data();
    const CandidateColumns columns = blocks_.columns();
    const Point* const cloud = cloud_.points().data();
    std::size_t block_count = 0;
    for (std::size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
      // The points are scattered in memory.
      const Node& later_leaf = *leaves_[std::min(leaf + 3, leaves_.size() - 1)];
#pragma GCC unroll 8
      for (const std::uint32_t rank : cloud_.tree().get_ranks(later_leaf))
        __builtin_prefetch(cloud + rank);
      const auto ranks = cloud_.tree().get_ranks(*leaves_[leaf]);
      for (std::size_t i = 0; i < ranks.size(); i += kLanes) {
        const std::size_t lane_count = std::min(kLanes, ranks.size() - i);
        const auto start = static_cast<std::uint32_t>(block_count * kLanes);
        BoundsAccumulator bounds;
        std::array<std::uint32_t, kLanes> padded;
        const std::uint32_t* const lane_ranks = get_lane_ranks(ranks, i, padded);
#pragma GCC unroll 16
        for (std::size_t lane = 0; lane < kLanes; ++lane) {
          unsorted[start + lane] = cloud[lane_ranks[lane]];
          bounds.extend(unsorted[start + lane]);
        }
        const Aabbf box = bounds.get_bounds();
        PointLanes points = load_points(unsorted + start);
        points.payload = hn::LoadU(kU32Tag, lane_ranks);
        points.x =
            hn::IfThenElse(hn::FirstN(kF32Tag, lane_count), points.x, broadcast(Aabbf::kInfinity));
        columns.store(points, start);
        boxes.set_box(block_count, box, start);
        // The next block overwrites an unneeded one, so that no branch waits for the loads.
        block_count += region.intersects(box) ? 1 : 0;
      }
    }
    boxes.pad_and_set_size(block_count);
    assign_slots({columns.slots, block_count * kLanes});
    ++version_;
    return true;
  }

 private:
  // The points are scattered in memory. Testing many leaves in one loop overlaps the cache misses.
  static constexpr std::size_t kPendingCapacity = 1024;

  // Replaces the rank of each of `unsorted_` with its slot, and moves the point there.
  void assign_slots(std::span<std::uint32_t> entries) {
    sorter_.replace_with_positions(entries, ranks_);
    points_.clear();
    points_.resize(size() + kMaxLanes);
    const Point* const unsorted = unsorted_.data();
    Point* const sorted = points_.data();
#pragma GCC unroll 4
    for (std::size_t i = 0; i < entries.size(); ++i) sorted[entries[i]] = unsorted[i];
    if (request_.convert_colours != nullptr) request_.convert_colours({sorted, size()});
  }

  // Returns false if the leaves could hold more than kMaxCandidates.
  bool list_leaves(const Node& node, const DilatedBox& region) {
    if (node.is_leaf()) {
      leaves_.push_back(&node);
      __builtin_prefetch(&cloud_.tree().ranks[node.begin]);
      __builtin_prefetch(&cloud_.tree().ranks[node.end - 1]);
      return leaves_.size() * kLeafPoints <= kMaxCandidates;
    }
    for (const Node& child : cloud_.tree().children(node)) {
      if (region.intersects(child.box) && !list_leaves(child, region)) return false;
    }
    return true;
  }

  template <typename Region>
  bool visit_subtree(const Node& node, const Region& region) {
    for (const Node& child : cloud_.tree().children(node)) {
      if (region.intersects(child) && !visit_subtree(child, region)) return false;
    }
    if (!node.is_leaf()) return true;
    std::ranges::copy(cloud_.tree().get_ranks(node), &pending_[pending_count_]);
    pending_count_ += node.size();
    return pending_count_ < kPendingCapacity || filter_pending(region);
  }

  template <typename Region>
  HWY_NOINLINE bool filter_pending(const Region region) {
    const std::span pending(pending_.data(), std::exchange(pending_count_, 0));
    // A region that is far from the cloud can intersect every leaf.
    if (request_.workers != nullptr) request_.workers->check_cancelled();
    std::size_t count = found_.size();
    found_.resize(count + pending.size() + kLanes);
    std::uint32_t* const found = found_.data();
    const Point* const cloud = cloud_.points().data();
    for (std::size_t i = 0; i < pending.size(); i += kLanes) {
      const PointLanes points = gather_points(cloud, pending, i);
      const LaneCompressor inside(
          hn::And(region.contains(points), hn::FirstN(kF32Tag, pending.size() - i)));
      inside.store(kU32Tag, points.payload, found + count);
      count += inside.count();
    }
    found_.resize(count);
    return count <= max_count_;
  }

  const CloudIndex& cloud_;
  const SearchRequest request_;
  hwy::Sorter sort_;
  std::array<std::uint32_t, kPendingCapacity + kLeafPoints> pending_;  // Ranks not yet tested.
  std::size_t pending_count_ = 0;
  std::size_t max_count_ = 0;  // For the current call of collect_points().
  std::vector<const Node*> leaves_;
  CandidateList blocks_;
  LargeArray<Point> unsorted_;  // The points of `blocks_`.
  RankSorter sorter_;
  LargeArray<std::uint32_t> found_;
  LargeArray<std::uint32_t> ranks_;
  LargeArray<Point> points_;
  std::size_t version_ = 0;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
