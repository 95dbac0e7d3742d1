#include "core/search/cloud_index.h"

#include <utility>

#include "core/search/knn/simd_search.h"
#include "core/search/pcl/pcl_search.h"
#include "core/search/voxel/voxel_search.h"
#include "core/search/voxel/voxel_spacing.h"

namespace pcqa {
namespace {

// The sizes of QueryGroup::regions above the leaf. Each level of candidates is filtered from the
// one above it, and steps of about eight times make the fewest tests for each query.
constexpr std::size_t kMiddleRegionPoints = 256;

}  // namespace

CloudIndex::CloudIndex(std::shared_ptr<const MergedCloud> cloud, SearchBackend backend,
                       const Workers& workers)
    : cloud_(std::move(cloud)), geometry_(std::make_shared<Geometry>()) {
  geometry_->tree = build_tree(*cloud_, workers);
  tree().for_each_subtree(tree().root(), kMaxTilePoints,
                          [&](const Node& root) { geometry_->tile_roots.push_back(&root); });
  geometry_->voxel_spacing = find_voxel_spacing(*cloud_, tree());
  if (backend == SearchBackend::kPcl) geometry_->pcl_tree = make_pcl_tree(points());
}

std::uint64_t CloudIndex::estimate_resident_bytes(std::uint64_t points, bool normals,
                                                  SearchBackend backend) {
  // A rank, and twice the nodes and oriented boxes that full leaves would have.
  constexpr std::uint64_t kTreeBytes = 4 + 6 + 3;
  constexpr std::uint64_t kPclBytes = 96;  // Two copies of the points, and FLANN's nodes.
  return points * (sizeof(Point) + (normals ? sizeof(Normal) : 0) + kTreeBytes +
                   (backend == SearchBackend::kPcl ? kPclBytes : 0));
}

std::uint64_t CloudIndex::estimate_build_bytes(std::uint64_t points, bool normals) {
  // The sort's scratch array and slots minus the tree, which is built after those are freed, plus
  // the counters.
  return points * (normals ? 12 : 8) + std::min<std::uint64_t>(points * 4, 16 << 20);
}

std::uint64_t CloudIndex::estimate_search_bytes(std::uint64_t points) {
  constexpr std::uint64_t kBytesPerCandidate = 192 + 16;  // The general and the voxel search.
  return (448 << 10) + kBytesPerCandidate * std::min<std::uint64_t>(points, kMaxCandidates);
}

void CloudIndex::for_each_group(std::size_t tile,
                                const std::function<void(const QueryGroup&)>& visit) const {
  const std::size_t lanes = get_lane_count();
  QueryGroup group{};
  const auto visit_leaf = [&](const Node& leaf) {
    group.regions[2] = &leaf;
    // The next leaf's points, which are scattered in memory.
    const auto next_ranks = std::span(tree().ranks).subspan(leaf.end);
    for (const std::uint32_t rank : next_ranks.first(std::min(kLeafPoints, next_ranks.size()))) {
      __builtin_prefetch(&cloud_->points[rank]);
    }
    for (auto remaining = tree().get_ranks(leaf); !remaining.empty();
         remaining = remaining.subspan(group.ranks.size())) {
      group.ranks = remaining.first(std::min(lanes, remaining.size()));
      BoundsAccumulator box;
      for (std::size_t lane = 0; lane < lanes; ++lane) {
        group.points[lane] = cloud_->points[group.ranks[std::min(lane, group.ranks.size() - 1)]];
        box.extend(group.points[lane]);
      }
      group.box = box.get_bounds();
      visit(group);
    }
  };
  group.regions[0] = &get_tile_root(tile);
  tree().for_each_subtree(*group.regions[0], kMiddleRegionPoints, [&](const Node& middle) {
    group.regions[1] = &middle;
    tree().for_each_subtree(middle, kLeafPoints, visit_leaf);
  });
}

std::unique_ptr<NeighbourSearch> CloudIndex::create_search(const CloudIndex& queries,
                                                           const SearchRequest& request) const {
  if (pcl_tree() != nullptr) return make_pcl_search(*pcl_tree(), points(), request);
  if (voxel_spacing() && has_small_integer_coordinates(queries.cloud()))
    return make_voxel_search(*this, queries, request);
  return make_simd_search(*this, queries, request);
}

}  // namespace pcqa
