#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "core/geometry/vec3.h"

namespace pcqa::registration {

// The mean position and colour of one cloud's sampled points in one voxel.
struct VoxelCentroid {
  Vec3f centre;
  float sample_count;  // May be 0.
  Vec3f colour;
};

inline float squared_distance(const Vec3f& a, const Vec3f& b) { return squared_length(a - b); }

// A nanoflann k-d tree over a few thousand centroids.
class CentroidTree {
 public:
  struct Neighbour {
    std::size_t index;
    float distance;
  };
  // Returns whether the search should continue.
  using Visitor = std::function<bool(const VoxelCentroid&)>;

  // `centroids` must not be empty.
  explicit CentroidTree(std::vector<VoxelCentroid> centroids);

  // In the order of the constructor's argument.
  std::span<const VoxelCentroid> centroids() const { return centroids_; }

  // The indices of the centroids in tree order, which preserves spatial locality.
  std::span<const std::uint32_t> get_tree_order() const;

  // An approximate search: the distance is at most 1.1 times the minimum.
  Neighbour find_nearest(const Vec3f& position) const;

  // Calls `visit` for each centroid within `radius`, until it returns false.
  void visit_within(const Vec3f& position, float radius, const Visitor& visit) const;

 private:
  struct Index;

  std::shared_ptr<const Index> index_;
  std::span<const VoxelCentroid> centroids_;  // Owned by `index_`.
};

}  // namespace pcqa::registration
