// Enumerates the points that may lie within a radius of a group of queries.
#if defined(PCQA_SEARCH_RADIUS_RADIUS_CANDIDATES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_RADIUS_CANDIDATES_INL_H
#undef PCQA_SEARCH_RADIUS_RADIUS_CANDIDATES_INL_H
#else
#define PCQA_SEARCH_RADIUS_RADIUS_CANDIDATES_INL_H
#endif

#include <algorithm>
#include <array>
#include <cfloat>
#include <functional>
#include <utility>
#include <vector>

#include "core/math/moments-inl.h"
#include "core/search/cloud_index.h"
#include "core/search/knn/tree_search-inl.h"
#include "core/search/radius/point_batch-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// For one thread. The points near a region of queries are fetched from the tree once, and filtered
// against each leaf's box and then each group's. If they exceed one batch, they are fetched for
// each leaf, or failing that for each group. The caller tests each candidate against each query.
class RadiusCandidates {
 public:
  static constexpr std::size_t kMaxBatchSize = 4096;
  // Its indices refer to points().
  using Batch = PointBatch<kMaxBatchSize>;

  // The points of `batch` at `slots`.
  struct Selection {
    const Batch& batch;
    std::span<const std::uint32_t> slots;
  };

  // `points` are the merged or unmerged points of `cloud`.
  RadiusCandidates(const CloudIndex& cloud, const SortedPoints& points, double radius,
                   const Workers& workers)
      : tree_(cloud.tree()), points_(points), workers_(workers) {
    set_radius(radius);
  }

  const SortedPoints& points() const { return points_; }

  void set_radius(double radius) {
    inverse_radius_ = static_cast<float>(std::min<double>((1 - 1e-5) / radius, FLT_MAX));
    region_ = leaf_ = nullptr;
  }

  // Polls for cancellation once per leaf of queries.
  void set_group(const QueryGroup& group) {
    if (group.regions[2] != leaf_) workers_.check_cancelled();
    if (try_set_group(group)) return;
    if (std::exchange(leaf_, group.regions[2]) != group.regions[2])
      has_leaf_batch_ = fetch_single_batch(leaf_->box, near_leaf_);
    if (has_leaf_batch_) select_for_group();
  }

  // The same in bounded time, without polling. Returns false if the region has too many candidates.
  bool try_set_group(const QueryGroup& group) {
    group_box_ = group.box;
    if (std::exchange(region_, group.regions[1]) != group.regions[1])
      has_region_batch_ = fetch_single_batch(region_->box, near_region_);
    if (!has_region_batch_) return false;
    if (std::exchange(leaf_, group.regions[2]) != group.regions[2])
      filter_batch(near_region_, leaf_->box, near_leaf_);
    has_leaf_batch_ = true;
    select_for_group();
    return true;
  }

  // An upper bound on the number of the group's candidates.
  std::size_t get_max_count() const { return has_leaf_batch_ ? near_group_.size : SIZE_MAX; }

  // Calls `visit(selection)` with selections of at most `max_size` points, which together hold
  // every point within the radius of a query of the group.
  template <typename Visit>
  void for_each_selection(std::size_t max_size, const Visit& visit) {
    const auto visit_batch = [&]() HWY_ATTR {
      const auto slots = near_group_.get_indices();
      for (std::size_t first = 0; first < slots.size(); first += max_size)
        visit(
            Selection{near_leaf_, slots.subspan(first, std::min(max_size, slots.size() - first))});
    };
    if (!has_leaf_batch_) {
      list_leaves(group_box_, SIZE_MAX);
      fetch_batches(group_box_, near_leaf_, [&]() HWY_ATTR {
        select_for_group();
        visit_batch();
        workers_.check_cancelled();
        return true;
      });
      select_for_group();
    }
    visit_batch();
  }

 private:
  // Lists the leaves within the radius of `box`, breadth first, so that no branch depends on a
  // test. Returns false if there may be more than `max_count`.
  HWY_NOINLINE bool list_leaves(const Aabbf& box, std::size_t max_count) {
    // Distances are divided by the radius before they are squared, so they fit in float at any
    // scale.
    const auto is_near = [scale = inverse_radius_,
                          low = to_point_vector({box.min.x, box.min.y, box.min.z, {}}),
                          high = to_point_vector({box.max.x, box.max.y, box.max.z, {}})](
                             const Aabbf& other) {
      const PointVector gap =
          scale * elementwise_max(
                      elementwise_max(low - PointVector{other.max.x, other.max.y, other.max.z, 0},
                                      PointVector{other.min.x, other.min.y, other.min.z, 0} - high),
                      PointVector());
      return squared_length(gap[0], gap[1], gap[2]) <= 1;
    };
    leaves_.assign(1, &tree_.root());
    for (bool has_inner_nodes = !tree_.root().is_leaf(); has_inner_nodes;) {
      if (leaves_.size() > max_count) return false;
      parents_.swap(leaves_);
      leaves_.resize(2 * parents_.size());
      has_inner_nodes = false;
      std::size_t count = 0;
      for (const Node* parent : parents_) {
        leaves_[count] = parent;
        if (parent->is_leaf()) {
          ++count;
          continue;
        }
        for (const Node* child :
             {&tree_.nodes[parent->children], &tree_.nodes[parent->children + 1]}) {
          const bool is_listed = is_near(child->box);
          leaves_[count] = child;
          count += is_listed ? 1 : 0;
          has_inner_nodes |= int{is_listed} > int{child->is_leaf()};
        }
      }
      leaves_.resize(count);
    }
    for (const Node* leaf : leaves_) {
      __builtin_prefetch(&tree_.ranks[leaf->begin]);
      __builtin_prefetch(&tree_.ranks[leaf->end - 1]);
    }
    return true;
  }

  bool fetch_single_batch(const Aabbf& box, Batch& batch) {
    constexpr std::size_t kMaxLeaves = 3 * kMaxBatchSize / kLeafPoints;
    return list_leaves(box, kMaxLeaves) && fetch_batches(box, batch, [] { return false; });
  }

  // Fills `batch` with the points of `leaves_` within the radius of `box`. Each time that it is
  // full, this calls `consume_batch()` and empties it, or stops if that returns false.
  bool fetch_batches(const Aabbf& box, Batch& batch, const std::function<bool()>& consume_batch) {
    batch.size = 0;
    const auto append = [&](std::span<const std::uint32_t> indices) HWY_ATTR {
      if (batch.size >= kMaxBatchSize) {
        if (!consume_batch()) return false;
        batch.size = 0;
      }
      append_indexed_points(indices, box, batch);
      return true;
    };
    for (const Node* leaf : leaves_) {
      const std::span<const std::uint32_t> ranks = tree_.get_ranks(*leaf);
      if (points_.offsets.empty()) {
        if (!append(ranks)) return false;
        continue;
      }
      std::array<std::uint32_t, kLeafPoints> indices;
      std::size_t count = 0;
      for (const std::uint32_t rank : ranks) {
        for (auto i = points_.get_begin(rank); i < points_.get_end(rank); ++i) {
          if (count == indices.size() && !append(indices)) return false;
          count %= indices.size();
          indices[count++] = i;
        }
      }
      if (!append(std::span(indices).first(count))) return false;
    }
    return true;
  }

  // Appends to `batch` those of `count` points, from `load(i)`, that are within the radius of
  // `box`.
  template <typename Load, typename Output>
  HWY_INLINE void append_near_points(std::size_t count, const Load& load, const Aabbf box,
                                     Output& batch) const {
    const VecF32 scale = broadcast(inverse_radius_);
    const auto get_gap = [&](VecF32 value, float low, float high) HWY_ATTR {
      return scale * (value - min(max(value, broadcast(low)), broadcast(high)));
    };
    const auto is_near = [&](const PointLanes& points) HWY_ATTR {
      const Vec3<VecF32> gap{get_gap(points.x, box.min.x, box.max.x),
                             get_gap(points.y, box.min.y, box.max.y),
                             get_gap(points.z, box.min.z, box.max.z)};
      return dot(gap, gap) <= broadcast(1);
    };
    std::size_t size = batch.size;
    std::size_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      const PointLanes points = load(i);
      size = batch.store_selected(size, points, LaneCompressor(is_near(points)));
    }
    if (i < count) {
      const PointLanes points = load(i);
      size = batch.store_selected(
          size, points, LaneCompressor(hn::And(is_near(points), make_prefix_mask(count - i))));
    }
    batch.size = size;
  }

  // At most kLeafPoints.
  HWY_NOINLINE void append_indexed_points(std::span<const std::uint32_t> indices, const Aabbf& box,
                                          Batch& batch) const {
    const auto load = [points = points_.points.data(), indices](std::size_t i)
                          HWY_ATTR { return gather_points(points, indices, i); };
    append_near_points(indices.size(), load, box, batch);
  }

  HWY_NOINLINE void filter_batch(const Batch& input, const Aabbf& box, Batch& output) const {
    output.size = 0;
    append_near_points(
        input.size, [&](std::size_t i) HWY_ATTR { return input.load(i); }, box, output);
  }

  HWY_NOINLINE void select_for_group() {
    const auto load = [&](std::size_t i) HWY_ATTR {
      PointLanes points = near_leaf_.load(i);
      points.payload = hn::Iota(kU32Tag, 0) + hn::Set(kU32Tag, static_cast<std::uint32_t>(i));
      return points;
    };
    near_group_.size = 0;
    append_near_points(near_leaf_.size, load, group_box_, near_group_);
  }

  const Tree& tree_;
  const SortedPoints points_;
  const Workers& workers_;
  float inverse_radius_;  // Slightly low, so that rounding excludes no point.
  std::vector<const Node*> leaves_, parents_;
  const Node* region_ = nullptr;
  const Node* leaf_ = nullptr;
  Aabbf group_box_;
  bool has_region_batch_ = false;  // `near_region_` holds all of the region's candidates.
  bool has_leaf_batch_ = false;    // Likewise for `near_leaf_`.
  Batch near_region_, near_leaf_;
  IndexBatch<kMaxBatchSize> near_group_;  // Slots in `near_leaf_`.
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
