// The moments of the spheres around a group of queries, one in each lane.
#if defined(PCQA_SEARCH_RADIUS_SPHERE_MOMENTS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_SPHERE_MOMENTS_INL_H
#undef PCQA_SEARCH_RADIUS_SPHERE_MOMENTS_INL_H
#else
#define PCQA_SEARCH_RADIUS_SPHERE_MOMENTS_INL_H
#endif

#include <algorithm>

#include "core/search/radius/member_sums-inl.h"
#include "core/search/radius/moment_tree-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Offsets are from each query's own position and colour. The alignment is for the
// allocator, which is compiled for no instruction set and so takes vectors to need less than they
// do.
struct alignas(kMaxLanes * sizeof(float)) SphereMoments {
  PointLanes centre;
  PointLanes centre_colour;
  VecF64 count;
  Moments<VecF64> position;
  Moments<VecF64> colour;

  // The queries are at `lanes` tree indices from `first`. Unused lanes repeat the last.
  HWY_INLINE void start(const MomentTree& cloud, std::size_t first, std::size_t lanes) {
    const auto load = [&](const Point* values) HWY_ATTR {
      if (lanes >= kLanes) return load_points(values + first);
      return load_records([&](std::size_t i) { return values + first + std::min(i, lanes - 1); });
    };
    const AttributeView& colours = cloud.colours();
    centre = load(cloud.points());
    centre_colour = colours.in_tree_order.empty()
                        ? broadcast(Point{})
                        : colours.decode(load(colours.in_tree_order.data()));
    count = 0.0;
    position = {};
    colour = {};
  }

  // Adds points that are in every lane's sphere.
  HWY_NOINLINE void add_interior(const PointSetMoments& interior) {
    if (interior.count == 0) return;
    count = count + interior.count;
    add_shifted(position, interior.position.moments, VecF64(interior.count),
                to_vec3<VecF64>(interior.position.anchor) - to_vec3<VecF64>(centre));
    add_shifted(colour, interior.colour.moments, VecF64(interior.count),
                to_vec3<VecF64>(interior.colour.anchor) - to_vec3<VecF64>(centre_colour));
  }

  // Adds each point to the lanes that it is close enough to.
  void add_boundary(const MomentTree& cloud, TreeIndices tree_indices, const Radius& radius) {
    while (!tree_indices.empty()) {
      const TreeIndices chunk =
          tree_indices.first(std::min(tree_indices.size(), Membership::kMaxPoints));
      const Membership members(cloud.points(), chunk, centre, radius);
      count = count + members.counts();
      // Separate loops, since the accumulators of both would not fit in the registers.
      add_members(cloud.positions(), members, centre, position);
      add_members(cloud.colours(), members, centre_colour, colour);
      tree_indices = tree_indices.subspan(chunk.size());
    }
  }
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
