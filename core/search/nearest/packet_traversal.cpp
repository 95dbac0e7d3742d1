#include "core/search/nearest/packet_traversal.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/nearest/packet_traversal.cpp"
#include <hwy/foreach_target.h>

#include "core/search/radius/radius_candidates-inl.h"
#include "core/simd/reduce-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Nodes, each a child of the one before.
using TreePath = std::vector<const Node*>;

// One traversal for a whole group, with a query in each lane. The bound from a single nearest point
// is so tight that this is several times faster than collecting and sorting candidates.
class PacketTraversal {
 public:
  PacketTraversal(const CloudIndex& cloud, const QueryGroup& group, float tolerance)
      : points_(cloud.points().data()),
        tree_(cloud.tree()),
        queries_(load_points(group.points.data())),
        tolerance_(broadcast(tolerance)),
        limit_(broadcast(Aabbf::kInfinity)) {}

  // Makes `path` end at a leaf near the queries.
  void move_path_to_queries(TreePath& path) const {
    const auto contains_majority = [&](const Node* node) HWY_ATTR {
      return is_majority(compute_box_distances(node->box) == hn::Zero(kF32Tag));
    };
    while (path.size() > 1 && !contains_majority(path.back())) path.pop_back();
    while (!path.back()->is_leaf()) {
      const Node* const children = &tree_.nodes[path.back()->children];
      path.push_back(children + is_majority(compute_box_distances(children[1].box) <
                                            compute_box_distances(children[0].box)));
    }
  }

  // Starts at the leaf at the end of `path`. Unlike the steps of a descent from the root, these
  // steps have no data dependence on each other.
  bool traverse_upwards(const TreePath& path, TieLists& lists) {
    if (!visit_subtree(path.back())) return false;
    for (std::size_t depth = path.size() - 1; depth > 0; --depth) {
      const Node* const first = &tree_.nodes[path[depth - 1]->children];
      const Node* const sibling = first + (path[depth] == first ? 1 : 0);
      if (is_within_limit(compute_box_distances(sibling->box)) && !visit_subtree(sibling))
        return false;
    }
    return write_tie_lists(lists);
  }

  // Scans `candidates` in place of a traversal. There may be kMaxListedCandidates in all.
  HWY_INLINE void scan_candidates(const RadiusCandidates::Selection candidates) {
    const RadiusCandidates::Batch& batch = candidates.batch;
    std::uint32_t* const ranks = &listed_ranks_[retained_count_ * kLeafPoints];
    scan_points({ranks, candidates.slots.size()}, [&](std::size_t i) {
      const std::uint32_t slot = candidates.slots[i];
      ranks[i] = batch.tree_indices[slot];
      return Vec3f{batch.x[slot], batch.y[slot], batch.z[slot]};
    });
    ++retained_count_;
  }

  // The largest squared distance at which a point could still tie in any lane.
  float get_max_limit() const { return reduce_max(limit_); }

  // Builds a bit mask of the points per lane first, since a branch per point would be
  // unpredictable.
  bool write_tie_lists(TieLists& lists) const {
    static_assert(kLeafPoints <= 32);
    lists.counts = {};
    for (const LeafScan& scan : std::span(scans_.data(), retained_count_)) {
      std::uint32_t lanes = get_mask_bits(scan.nearest <= limit_);
      if (lanes == 0) continue;
      VecU32 point_masks = hn::Zero(kU32Tag);
      for (std::size_t i = scan.ranks.size(); i-- > 0;) {
        point_masks =
            point_masks + point_masks -
            hn::VecFromMask(kU32Tag, hn::RebindMask(kU32Tag, scan.distances[i] <= limit_));
      }
      std::array<std::uint32_t, kLanes> by_lane;
      hn::StoreU(point_masks, kU32Tag, by_lane.data());
      for (; lanes != 0; lanes &= lanes - 1) {
        const int lane = std::countr_zero(lanes);
        std::uint32_t count = lists.counts[lane];
        for (std::uint32_t bits = by_lane[lane]; bits != 0; bits &= bits - 1) {
          if (count == TieLists::kCapacity) return false;
          lists.ranks[lane][count++] = scan.ranks[std::countr_zero(bits)];
        }
        lists.counts[lane] = count;
      }
    }
    return true;
  }

  static constexpr std::size_t kMaxListedCandidates = 8 * kLeafPoints;

 private:
  // A traversal usually scans three leaves, or tens where the cloud is far away.
  static constexpr std::size_t kMaxScannedLeaves = 384;
  static constexpr std::size_t kMaxRetainedScans = 24;

  struct LeafScan {
    std::span<const std::uint32_t> ranks;
    VecF32 nearest;
    std::array<VecF32, kLeafPoints> distances;
  };

  HWY_INLINE VecF32 compute_box_distances(const Aabbf& box) const {
    const auto clamp_to_box = [&](VecF32 values, std::size_t axis) HWY_ATTR {
      return hn::Min(hn::Max(values, broadcast(box.min[axis])), broadcast(box.max[axis]));
    };
    return queries_.squared_distance(clamp_to_box(queries_.x, 0), clamp_to_box(queries_.y, 1),
                                     clamp_to_box(queries_.z, 2));
  }

  static HWY_INLINE bool is_majority(MaskF32 lanes) {
    return 2 * hn::CountTrue(kF32Tag, lanes) > kLanes;
  }

  HWY_INLINE bool is_within_limit(VecF32 distances) const {
    return !hn::AllFalse(kF32Tag, distances <= limit_);
  }

  bool visit_subtree(const Node* node) {
    if (node->is_leaf()) return scan_leaf(tree_.get_ranks(*node));
    const Node* const children = &tree_.nodes[node->children];
    const std::array distances{compute_box_distances(children[0].box),
                               compute_box_distances(children[1].box)};
    const std::size_t nearer = is_majority(distances[1] < distances[0]) ? 1 : 0;
    return (!is_within_limit(distances[nearer]) || visit_subtree(children + nearer)) &&
           (!is_within_limit(distances[1 - nearer]) || visit_subtree(children + 1 - nearer));
  }

  HWY_NOINLINE bool scan_leaf(std::span<const std::uint32_t> ranks) {
    if (retained_count_ == kMaxRetainedScans) discard_stale_scans();
    if (retained_count_ == kMaxRetainedScans || ++scanned_count_ > kMaxScannedLeaves) return false;
    const VecF32 nearest = scan_points(
        ranks, [points = points_, ranks](std::size_t i) { return get_position(points[ranks[i]]); });
    retained_count_ += is_within_limit(nearest) ? 1 : 0;
    return true;
  }

  // Fills the next LeafScan, and returns its nearest distances.
  template <typename GetPosition>
  HWY_INLINE VecF32 scan_points(std::span<const std::uint32_t> ranks,
                                const GetPosition& get_point_position) {
    LeafScan& scan = scans_[retained_count_];
    const Vec3<VecF32> queries = queries_.position();
    VecF32 nearest = broadcast(Aabbf::kInfinity);
    for (std::size_t i = 0; i < ranks.size(); ++i) {
      const Vec3f position = get_point_position(i);
      const Vec3<VecF32> offset =
          Vec3<VecF32>{broadcast(position.x), broadcast(position.y), broadcast(position.z)} -
          queries;
      const VecF32 distances = dot(offset, offset);
      scan.distances[i] = distances;
      nearest = hn::Min(nearest, distances);
    }
    scan.ranks = ranks;
    scan.nearest = nearest;
    limit_ = hn::Min(limit_, hn::MulAdd(nearest, broadcast(kFloatTieRatio), tolerance_));
    return nearest;
  }

  void discard_stale_scans() {
    std::size_t kept = 0;
    for (std::size_t i = 0; i < retained_count_; ++i) {
      if (is_within_limit(scans_[i].nearest)) scans_[kept++] = scans_[i];
    }
    retained_count_ = kept;
  }

  const Point* const points_;
  const Tree& tree_;
  const PointLanes queries_;
  const VecF32 tolerance_;
  VecF32 limit_;  // Past this, a point cannot tie with the nearest so far.
  std::size_t scanned_count_ = 0;
  std::size_t retained_count_ = 0;
  std::array<LeafScan, kMaxRetainedScans> scans_;
  std::array<std::uint32_t, kMaxListedCandidates> listed_ranks_;
};

// Tries the points within a radius that it estimates from the previous queries, which share the
// cost of listing them. It traverses the tree where that radius is too small, or holds too many
// points. The estimate affects the speed, but never the result.
class SimdTieCandidateSearch final : public TieCandidateSearch {
 public:
  SimdTieCandidateSearch(const CloudIndex& cloud, float tolerance, const Workers& workers)
      : cloud_(cloud),
        tolerance_(tolerance),
        path_{&cloud.tree().root()},
        candidates_(cloud, get_merged_points(cloud.cloud()), 1, workers) {}

  bool find_candidates(const QueryGroup& group, TieLists& lists) override {
    if (group.regions[1] != region_ && limits_.count > 0) start_region(group);
    if (squared_radius_ > 0 && try_radius(group, lists)) return true;
    PacketTraversal traversal(cloud_, group, tolerance_);
    traversal.move_path_to_queries(path_);
    if (!traversal.traverse_upwards(path_, lists)) return false;
    limits_.add(traversal.get_max_limit());
    return true;
  }

 private:
  // Of the groups since the radius was set.
  struct LimitStatistics {
    float sum = 0, max = 0;
    std::size_t count = 0;

    void add(float limit) { *this = {sum + limit, std::max(max, limit), count + 1}; }
  };

  static constexpr std::size_t kMaxOverflowCount = 8;

  void start_region(const QueryGroup& group) {
    region_ = group.regions[1];
    const float mean = limits_.sum / limits_.count;
    squared_radius_ = std::clamp(1.1F * limits_.max, 2 * mean, 4 * mean);
    if (overflow_count_ >= kMaxOverflowCount || !(squared_radius_ < FLT_MAX)) squared_radius_ = 0;
    candidates_.set_radius(std::sqrt(double{squared_radius_}));
    limits_ = {};
  }

  HWY_INLINE bool try_radius(const QueryGroup& group, TieLists& lists) {
    if (!candidates_.try_set_group(group) ||
        candidates_.get_max_count() > PacketTraversal::kMaxListedCandidates) {
      ++overflow_count_;
      return false;
    }
    PacketTraversal traversal(cloud_, group, tolerance_);
    candidates_.for_each_selection(kLeafPoints,
                                   [&](const RadiusCandidates::Selection& selection)
                                       HWY_ATTR { traversal.scan_candidates(selection); });
    const float limit = traversal.get_max_limit();
    if (limit > squared_radius_ || !traversal.write_tie_lists(lists)) return false;
    limits_.add(limit);
    return true;
  }

  const CloudIndex& cloud_;
  const float tolerance_;
  TreePath path_;  // Kept from call to call, since each group is near the last.
  const Node* region_ = nullptr;
  float squared_radius_ = 0;  // 0 if there is no estimate.
  LimitStatistics limits_;
  std::size_t overflow_count_ = 0;
  RadiusCandidates candidates_;
};

TieCandidateSearch* create_tie_candidate_search(const CloudIndex& cloud, float tolerance,
                                                const Workers& workers) {
  return new SimdTieCandidateSearch(cloud, tolerance, workers);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {

HWY_EXPORT(create_tie_candidate_search);

std::unique_ptr<TieCandidateSearch> make_tie_candidate_search(const CloudIndex& cloud,
                                                              float tolerance,
                                                              const Workers& workers) {
  return std::unique_ptr<TieCandidateSearch>(
      HWY_DYNAMIC_DISPATCH(create_tie_candidate_search)(cloud, tolerance, workers));
}

}  // namespace pcqa
#endif
