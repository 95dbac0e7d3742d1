// A radius search that gives the moments of the points found, and never lists them all.
#if defined(PCQA_SEARCH_RADIUS_RADIUS_SEARCH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef PCQA_SEARCH_RADIUS_RADIUS_SEARCH_INL_H
#undef PCQA_SEARCH_RADIUS_RADIUS_SEARCH_INL_H
#else
#define PCQA_SEARCH_RADIUS_RADIUS_SEARCH_INL_H
#endif

#include <memory>
#include <vector>

#include "core/search/pcl/pcl_search.h"
#include "core/search/radius/large/large_radius_search-inl.h"
#include "core/search/radius/memory_estimates.h"
#include "core/search/radius/small_radius_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

// Sums the points within a radius of each point of the same cloud, for one thread. It answers for a
// whole node of queries at once, by whichever search suits the node.
class RadiusSearch {
 public:
  RadiusSearch(const MomentTree& cloud, double radius, const Workers& workers)
      : cloud_(cloud),
        radius_(radius, cloud.index().cloud().has_integer_coordinates),
        workers_(workers),
        small_search_(cloud, radius_, workers) {}

  // The caller may change the sums. They are valid until the next call, and in the lanes that have
  // a query.
  SphereMoments& find(const QueryGroup& group) {
    const std::size_t tree_index = cloud_.get_tree_index(group.ranks.front());
    if (cloud_.index().pcl_tree() != nullptr && try_pcl_search(group, tree_index))
      return pcl_moments_;
    if (node_ == nullptr || tree_index < node_->begin || tree_index >= node_->end)
      search_enclosing_node(tree_index);
    return uses_large_search_ ? large_search_->get_moments(tree_index, group.ranks.size())
                              : small_search_.get_moments(tree_index);
  }

 private:
  // PCL lists every point, which takes quadratic time once spheres hold much of the cloud.
  static constexpr std::size_t kMaxListedByPcl = 4096;

  static_assert(sizeof(LargeRadiusSearch) <= kLargeRadiusSearchBytes);

  // Searches for the largest node that contains `tree_index` and that either search accepts.
  void search_enclosing_node(std::size_t tree_index) {
    const Tree& tree = cloud_.tree();
    node_ = &tree.root();
    while (true) {
      uses_large_search_ = tree.root().size() >= kMinPointsForLargeRadiusSearch &&
                           LargeRadiusSearch::is_suitable(*node_, radius_);
      if (uses_large_search_ || node_->size() <= SmallRadiusSearch::kMaxQueries) break;
      const auto children = tree.children(*node_);
      node_ = &children[tree_index < children[0].end ? 0 : 1];
    }
    if (!uses_large_search_) return small_search_.search(*node_);
    if (!large_search_)
      large_search_ = std::make_unique<LargeRadiusSearch>(cloud_, radius_, workers_);
    large_search_->search(*node_);
  }

  // False if a sphere holds too many points, or PCL cannot measure it.
  bool try_pcl_search(const QueryGroup& group, std::size_t tree_index) {
    if (!radius_.is_in_float_range()) return false;
    workers_.check_cancelled();
    std::vector<std::uint32_t> found;
    for (const Point& query : std::span(group.points).first(group.ranks.size())) {
      if (!merge_pcl_radius_search(*cloud_.index().pcl_tree(), query, radius_.outer,
                                   kMaxListedByPcl, found)) {
        return false;
      }
    }
    for (std::uint32_t& rank : found) rank = cloud_.get_tree_index(rank);
    pcl_moments_.start(cloud_, tree_index, group.ranks.size());
    pcl_moments_.add_boundary(cloud_, found, radius_);
    return true;
  }

  const MomentTree& cloud_;
  const Radius radius_;
  const Workers& workers_;
  const Node* node_ = nullptr;  // The query node of the last search.
  bool uses_large_search_ = false;
  SmallRadiusSearch small_search_;
  std::unique_ptr<LargeRadiusSearch> large_search_;  // Large, and seldom needed.
  SphereMoments pcl_moments_;
};

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
