// The traversal that sums the interior of some queries' spheres, and passes on their boundary.
#if defined(PCQA_SEARCH_RADIUS_BOUNDARY_TRAVERSAL_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_BOUNDARY_TRAVERSAL_INL_H
#undef PCQA_SEARCH_RADIUS_BOUNDARY_TRAVERSAL_INL_H
#else
#define PCQA_SEARCH_RADIUS_BOUNDARY_TRAVERSAL_INL_H
#endif

#include "core/search/radius/moment_tree-inl.h"
#include "core/search/radius/point_batch-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Single use. Nodes that lie entirely in the interior are added whole, so the time grows with a
// sphere's surface, not its volume.
template <typename BoundaryBatch, typename ProcessBoundary>
class BoundaryTraversal {
 public:
  // Calls `process_boundary()` for each batch of the boundary, which it finds in `boundary`.
  BoundaryTraversal(const MomentTree& cloud, const QueryVolume& volume, BoundaryBatch& boundary,
                    const ProcessBoundary& process_boundary)
      : cloud_(cloud), volume_(volume), boundary_(boundary), process_boundary_(process_boundary) {}

  // Returns the moments of the interior.
  PointSetMoments sum_interior() {
    visit_subtree(cloud_.tree().root());
    flush_interior();
    flush_boundary();
    return interior_;
  }

 private:
  void visit_subtree(const Node& node) {
    if (volume_.contains_in_every_sphere(node.box)) return interior_.add(cloud_.get_moments(node));
    if (node.is_leaf()) return scan_leaf(node);
    for (const Node& child : cloud_.tree().children(node)) {
      if (!volume_.is_disjoint_from(child.box)) visit_subtree(child);
    }
  }

  HWY_NOINLINE void scan_leaf(const Node& leaf) {
    const auto load = [points = cloud_.points(), first = leaf.begin](std::size_t i) HWY_ATTR {
      PointLanes loaded = load_points(points + first + i);
      loaded.payload = hn::Iota(kU32Tag, 0) + hn::Set(kU32Tag, first + i);
      return loaded;
    };
    classify_points(leaf.size(), load, volume_, interior_batch_, boundary_);
    if (interior_batch_.size >= interior_batch_.kSize) flush_interior();
    if (boundary_.size >= BoundaryBatch::kSize) flush_boundary();
  }

  void flush_interior() {
    cloud_.add_points(interior_batch_.get_indices(), interior_);
    interior_batch_.size = 0;
  }

  void flush_boundary() {
    if (boundary_.size > 0) process_boundary_();
    boundary_.size = 0;
  }

  const MomentTree& cloud_;
  const QueryVolume volume_;
  BoundaryBatch& boundary_;
  const ProcessBoundary& process_boundary_;
  PointSetMoments interior_;
  IndexBatch<1024> interior_batch_;  // Not yet added to `interior_`.
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
