#include "core/registration/centroid_tree.h"

#include <cmath>
#include <nanoflann.hpp>
#include <utility>

namespace pcqa::registration {
namespace {

constexpr std::size_t kLeafSize = 16;
// An exact search from the centre of a hollow shape would visit every leaf. nanoflann applies its
// `eps` to squared distances.
constexpr float kApproximationEpsilon = 1.1F * 1.1F - 1;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): nanoflann prescribes these names.
struct CentroidDataset {
  std::vector<VoxelCentroid> centroids;

  std::size_t kdtree_get_point_count() const { return centroids.size(); }
  float kdtree_get_pt(std::size_t index, std::size_t axis) const {
    return centroids[index].centre[axis];
  }
  static bool kdtree_get_bbox(auto& /*box*/) { return false; }
};

struct VisitingResultSet {
  std::span<const VoxelCentroid> centroids;
  float squared_radius;
  const CentroidTree::Visitor& visit;

  float worstDist() const { return squared_radius; }
  bool addPoint(float /*squared_distance*/, std::uint32_t index) const {
    return visit(centroids[index]);
  }
  static bool full() { return true; }
};
// NOLINTEND(readability-identifier-naming)

struct CentroidTree::Index {
  explicit Index(std::vector<VoxelCentroid> centroids)
      : dataset{std::move(centroids)}, tree(3, dataset, {kLeafSize}) {}

  CentroidDataset dataset;
  nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<float, CentroidDataset>,
                                      CentroidDataset, 3>
      tree;
};

CentroidTree::CentroidTree(std::vector<VoxelCentroid> centroids)
    : index_(std::make_shared<Index>(std::move(centroids))),
      centroids_(index_->dataset.centroids) {}

std::span<const std::uint32_t> CentroidTree::get_tree_order() const { return index_->tree.vAcc; }

CentroidTree::Neighbour CentroidTree::find_nearest(const Vec3f& position) const {
  std::uint32_t index = 0;
  float squared = 0;
  nanoflann::KNNResultSet<float, std::uint32_t> result(1);
  result.init(&index, &squared);
  index_->tree.findNeighbors(result, position.data(), {0, kApproximationEpsilon});
  return {index, std::sqrt(squared)};
}

void CentroidTree::visit_within(const Vec3f& position, float radius, const Visitor& visit) const {
  VisitingResultSet result{centroids_, radius * radius, visit};
  index_->tree.findNeighbors(result, position.data(), {});
}

}  // namespace pcqa::registration
