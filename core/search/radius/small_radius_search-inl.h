// The search for the usual spheres, which hold up to a few thousand points.
#if defined(PCQA_SEARCH_RADIUS_SMALL_RADIUS_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_SMALL_RADIUS_SEARCH_INL_H
#undef PCQA_SEARCH_RADIUS_SMALL_RADIUS_SEARCH_INL_H
#else
#define PCQA_SEARCH_RADIUS_SMALL_RADIUS_SEARCH_INL_H
#endif

#include <array>
#include <vector>

#include "core/search/radius/boundary_traversal-inl.h"
#include "core/search/radius/sphere_moments-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// The boundary of a query node is reclassified for each leaf, and then for each group. Points that
// become interior are summed once per level. Only the remainder is tested against each query.
class SmallRadiusSearch {
 public:
  static constexpr std::size_t kMaxQueries = 256;

  SmallRadiusSearch(const MomentTree& cloud, const Radius& radius, const Workers& workers)
      : cloud_(cloud), radius_(radius), workers_(workers) {
    leaves_.reserve(kMaxQueries / kLeafPoints);
  }

  void search(const Node& queries) {
    leaves_.clear();
    cloud_.tree().for_each_subtree(queries, kLeafPoints, [&](const Node& leaf) HWY_ATTR {
      leaves_.emplace_back(cloud_, leaf);
    });
    const auto process_boundary = [&]() HWY_ATTR {
      workers_.check_cancelled();
      for (Leaf& leaf : leaves_) add_boundary(leaf);
    };
    const PointSetMoments interior =
        BoundaryTraversal(cloud_, {queries.box, radius_}, boundary_, process_boundary)
            .sum_interior();
    for (Leaf& leaf : leaves_) {
      leaf.interior.add(interior);
      for (Group& group : leaf.get_groups()) {
        group.interior.add(leaf.interior);
        group.sums.add_interior(group.interior);
      }
    }
  }

  // For the group that starts at this tree index.
  SphereMoments& get_moments(std::size_t tree_index) {
    Leaf* leaf = leaves_.data();
    while (leaf->node->end <= tree_index) ++leaf;
    return leaf->get_groups()[(tree_index - leaf->node->begin) / kLanes].sums;
  }

 private:
  // Usually the whole boundary, and it stays in the first-level cache.
  static constexpr std::size_t kBatch = 1536;

  struct Group {
    SphereMoments sums;
    PointSetMoments interior;
    Aabbf box;
  };

  struct Leaf {
    Leaf(const MomentTree& cloud, const Node& leaf) : node(&leaf) {
      std::size_t tree_index = leaf.begin;
      for (Group& group : get_groups()) {
        group.sums.start(cloud, tree_index, leaf.end - tree_index);
        const Vec3<VecF32> corner = to_vec3<VecF32>(group.sums.centre);
        group.box = reduce_bounds(corner, corner);
        tree_index += kLanes;
      }
    }

    std::span<Group> get_groups() {
      return {storage.data(), round_up_to_lanes(node->size()) / kLanes};
    }

    const Node* node;
    PointSetMoments interior;
    std::array<Group, round_up_to_lanes(kLeafPoints) / kLanes> storage;
  };

  static_assert(kMaxQueries / kLeafPoints * sizeof(Leaf) + 3 * sizeof(PointBatch<kBatch>) <=
                kSmallRadiusSearchBytes);

  HWY_NOINLINE void add_boundary(Leaf& leaf) {
    reclassify_boundary(boundary_, leaf.node->box, leaf.interior, leaf_boundary_);
    for (Group& group : leaf.get_groups()) {
      reclassify_boundary(leaf_boundary_, group.box, group.interior, group_boundary_);
      group.sums.add_boundary(cloud_, group_boundary_.get_indices(), radius_);
    }
  }

  template <typename BoundaryBatch>
  HWY_NOINLINE void reclassify_boundary(const PointBatch<kBatch>& wider, const Aabbf& box,
                                        PointSetMoments& interior, BoundaryBatch& boundary) {
    interior_batch_.size = 0;
    boundary.size = 0;
    classify_points(
        wider.size, [&](std::size_t i) HWY_ATTR { return wider.load(i); }, {box, radius_},
        interior_batch_, boundary);
    cloud_.add_points(interior_batch_.get_indices(), interior);
  }

  const MomentTree& cloud_;
  const Radius radius_;
  const Workers& workers_;
  std::vector<Leaf> leaves_;
  PointBatch<kBatch> boundary_;
  PointBatch<kBatch> leaf_boundary_;
  IndexBatch<kBatch> group_boundary_;
  IndexBatch<kBatch> interior_batch_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
