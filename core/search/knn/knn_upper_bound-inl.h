// Candidates for queries that are far from the cloud, or that have no usable radius estimate.
#if defined(PCQA_SEARCH_KNN_KNN_UPPER_BOUND_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_KNN_KNN_UPPER_BOUND_INL_H
#undef PCQA_SEARCH_KNN_KNN_UPPER_BOUND_INL_H
#else
#define PCQA_SEARCH_KNN_KNN_UPPER_BOUND_INL_H
#endif

#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "core/search/knn/candidate_buffer-inl.h"
#include "core/search/knn/tree_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The region that could be nearer, to some query in the box, than one of k known points (the
// seeds). It needs no estimate, and stays small when the cloud is far away, where a dilated box
// would include a wide cap of the surface.
//
// With c the box's centre, h its half sides, r the farthest seed from c, and m and e the centre
// and half sides of the seeds' box, expanding |p - q|^2 <= |w - q|^2 around c gives
//
//   |p - c|^2 - 2 h . abs(p - m)  <=  r^2 + 2 h . e
class KnnUpperBound {
 public:
  static Point get_centre_point(const Aabbf& box) {
    return {box.get_centre(0), box.get_centre(1), box.get_centre(2), {}};
  }

  // `seeds` are the sorted nearest points of `cloud` to get_centre_point(box).
  KnnUpperBound(const Aabbf& box, std::span<const NeighbourKey> seeds, const CloudIndex& cloud)
      : cloud_(&cloud), centre_(get_centre_point(box)), limit_(get_squared_distance(seeds.back())) {
    Aabbf seed_box;
    for (const NeighbourKey key : seeds) seed_box.extend(cloud.points()[get_rank(key)]);
    seed_centre_ = get_centre_point(seed_box);
    centre_box_.extend(centre_);
    const float radius = std::sqrt(limit_);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      weights_[axis] = 2 * get_max_offset(box, centre_, axis);
      limit_ += weights_[axis] * get_max_offset(seed_box, seed_centre_, axis);
    }
    // Covers the rounding both here and in the distances that define neighbour order.
    const float max_distance =
        radius + std::sqrt(squared_length(weights_[0], weights_[1], weights_[2]));
    limit_ += 16 * std::numeric_limits<float>::epsilon() * max_distance * max_distance +
              std::numeric_limits<float>::min();
  }

  // False where its sums could overflow.
  bool is_usable() const { return limit_ < 1e36F; }

  bool intersects(const Node& node) const {
    float slack = 0;
    for (std::size_t axis = 0; axis < 3; ++axis)
      slack += weights_[axis] * get_max_offset(node.box, seed_centre_, axis);
    const float box_distance = squared_distance(node.box, centre_box_);
    // True for NaN too.
    return !(box_distance > limit_ + slack ||
             cloud_->refine_lower_bound(box_distance, node, centre_) > limit_ + slack);
  }

  HWY_INLINE MaskF32 contains(const PointLanes& points) const {
    const VecF32 slack = broadcast(weights_[0]) * hn::Abs(points.x - broadcast(seed_centre_.x)) +
                         broadcast(weights_[1]) * hn::Abs(points.y - broadcast(seed_centre_.y)) +
                         broadcast(weights_[2]) * hn::Abs(points.z - broadcast(seed_centre_.z));
    // As a difference, so that a point at infinity is outside.
    return points.squared_distance(broadcast(centre_)) - slack <= broadcast(limit_);
  }

 private:
  static float get_max_offset(const Aabbf& box, const Point& from, std::size_t axis) {
    return std::max(from.*kAxes[axis] - box.min[axis], box.max[axis] - from.*kAxes[axis]);
  }

  const CloudIndex* cloud_;
  Point centre_;
  Aabbf centre_box_;
  Point seed_centre_{};
  std::array<float, 3> weights_{};
  float limit_;
};

// Caches the candidates within the KnnUpperBound of a group's leaf.
class UpperBoundCache {
 public:
  UpperBoundCache(const CloudIndex& cloud, CandidateBuffer& buffer, TreeSearch& seeds)
      : cloud_(cloud), buffer_(buffer), tree_search_(seeds) {}

  // Includes the nearest points of each query in the group's leaf. Valid until the buffer changes,
  // and null where there would be more than kMaxCandidates.
  const CandidateList* find_for_leaf(const QueryGroup& group) {
    const Node* leaf = group.regions.back();
    if (buffer_.version() != buffer_version_) leaf_ = shared_region_ = nullptr;
    if (leaf != leaf_) {
      leaf_fits_ = (try_share_traversal(group) && filter_shared_candidates(*leaf)) ||
                   collect_candidates(*leaf, for_leaf_);
      leaf_ = leaf;
    }
    buffer_version_ = buffer_.version();
    return leaf_fits_ ? &for_leaf_ : nullptr;
  }

 private:
  bool collect_candidates(const Node& node, CandidateList& candidates) {
    const auto nearest = tree_search_.find_nearest(KnnUpperBound::get_centre_point(node.box));
    const KnnUpperBound region(node.box, nearest, cloud_);
    if (!region.is_usable() || !buffer_.collect_points(region)) return false;
    candidates.assign(buffer_.points(), buffer_.size());
    shared_region_ = nullptr;
    return true;
  }

  // Where much of the cloud is about equally far, as from the middle of a hollow shape, boxes prune
  // little, so one traversal is shared by a larger region. Returns whether the group has one.
  bool try_share_traversal(const QueryGroup& group) {
    constexpr std::size_t kMinSharedTraversalLeaves = 512;
    for (std::size_t depth = 0; depth < attempted_regions_.size(); ++depth) {
      const Node* region = group.regions[depth];
      if (region != attempted_regions_[depth] &&
          tree_search_.scanned_leaf_count() > kMinSharedTraversalLeaves) {
        attempted_regions_[depth] = region;
        if (collect_candidates(*region, shared_)) shared_region_ = region;
      }
      if (region == shared_region_) return true;
    }
    return false;
  }

  bool filter_shared_candidates(const Node& leaf) {
    const auto nearest =
        tree_search_.find_nearest_among(buffer_.ranks(), KnnUpperBound::get_centre_point(leaf.box));
    const KnnUpperBound region(leaf.box, nearest, cloud_);
    for_leaf_.assign(shared_, region);
    return region.is_usable();
  }

  const CloudIndex& cloud_;
  CandidateBuffer& buffer_;
  TreeSearch& tree_search_;
  std::size_t buffer_version_ = 0;
  CandidateList shared_;
  const Node* shared_region_ = nullptr;
  std::array<const Node*, 2> attempted_regions_{};
  CandidateList for_leaf_;
  const Node* leaf_ = nullptr;
  bool leaf_fits_ = false;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
