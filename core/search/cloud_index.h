#pragma once

#include <algorithm>
#include <cfloat>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/deduplicate.h"
#include "core/search/backend.h"
#include "core/search/kd_tree/oriented_boxes.h"
#include "core/search/kd_tree/tree.h"
#include "core/search/neighbours.h"

namespace pcqa {

class PclTree;

inline constexpr std::size_t kMaxTilePoints = 2048;

// A merged cloud, ready to be searched and to supply queries. Immutable, so threads may share it.
//
// A query tile is a subtree of at most kMaxTilePoints. A kernel assigns each tile of the query
// cloud to one worker, which creates its own searches and runs them on the tile's groups. Tiles do
// not depend on the thread count.
class CloudIndex {
 public:
  // The cloud must have points.
  CloudIndex(std::shared_ptr<const MergedCloud> cloud, SearchBackend backend,
             const Workers& workers);
  CloudIndex(MergedCloud cloud, SearchBackend backend, const Workers& workers)
      : CloudIndex(std::make_shared<const MergedCloud>(std::move(cloud)), backend, workers) {}

  // Shares the tree of `same_geometry`, whose points must have the same positions and ranks.
  CloudIndex(std::shared_ptr<const MergedCloud> cloud, const CloudIndex& same_geometry)
      : cloud_(std::move(cloud)), geometry_(same_geometry.geometry_) {}

  // Upper bounds on the resident memory of an index and its cloud, on the temporary memory of
  // merging and indexing, and on the memory of one search.
  static std::uint64_t estimate_resident_bytes(std::uint64_t points, bool normals,
                                               SearchBackend backend);
  static std::uint64_t estimate_build_bytes(std::uint64_t points, bool normals);
  static std::uint64_t estimate_search_bytes(std::uint64_t points);

  const MergedCloud& cloud() const { return *cloud_; }
  std::span<const Point> points() const { return cloud_->points; }
  const Tree& tree() const { return geometry_->tree; }
  // Null unless PCL searches.
  const PclTree* pcl_tree() const { return geometry_->pcl_tree.get(); }
  std::optional<int> voxel_spacing() const { return geometry_->voxel_spacing; }
  bool shares_tree_with(const CloudIndex& other) const { return geometry_ == other.geometry_; }

  // Tightens `box_distance`, the squared distance from `query` to the node's box, with the node's
  // oriented box. The result is a lower bound on the point distances as computed in that type.
  double refine_lower_bound(double box_distance, const Node& node, const Point& query) const {
    if (!OrientedBoxes::is_useful(node, box_distance)) return box_distance;
    return std::max(box_distance,
                    geometry_->oriented_boxes.compute_lower_bound(tree(), points(), node, query));
  }
  float refine_lower_bound(float box_distance, const Node& node, const Point& query) const {
    if (!OrientedBoxes::is_useful(node, box_distance)) return box_distance;
    constexpr double kRoundingMargin = 1 - 4 * double{FLT_EPSILON};
    const double bound =
        kRoundingMargin * refine_lower_bound(double{box_distance}, node, query) - FLT_MIN;
    return std::max(box_distance, static_cast<float>(std::min<double>(bound, FLT_MAX)));
  }

  // A lower bound on the keys of the node's points. The oriented box is tested only if the
  // axis-aligned one leaves the bound below `limit`.
  NeighbourKey compute_min_key(const Node& node, const Point& query, NeighbourKey limit) const {
    const Vec3f position = get_position(query);
    const float box_distance = squared_distance(node.box, {position, position});
    const NeighbourKey key = make_neighbour_key(box_distance, node.min_rank);
    if (key >= limit) return key;
    return make_neighbour_key(refine_lower_bound(box_distance, node, query), node.min_rank);
  }

  std::size_t tile_count() const { return geometry_->tile_roots.size(); }
  const Node& get_tile_root(std::size_t tile) const { return *geometry_->tile_roots[tile]; }
  void for_each_group(std::size_t tile, const std::function<void(const QueryGroup&)>& visit) const;

  // A search in this cloud, for groups from `queries`, which may be this cloud too.
  std::unique_ptr<NeighbourSearch> create_search(const CloudIndex& queries,
                                                 const SearchRequest& request) const;

 private:
  // Everything that depends on the positions alone.
  struct Geometry {
    Tree tree;
    std::vector<const Node*> tile_roots;
    std::optional<int> voxel_spacing;
    OrientedBoxes oriented_boxes;  // Built lazily, with its own synchronization.
    std::shared_ptr<const PclTree> pcl_tree;
  };

  std::shared_ptr<const MergedCloud> cloud_;
  std::shared_ptr<Geometry> geometry_;
};

}  // namespace pcqa
