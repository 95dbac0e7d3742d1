#pragma once

#include <map>
#include <memory>
#include <optional>

#include "core/cloud/far_outliers.h"
#include "core/metrics/colour_space.h"
#include "core/metrics/correspondence_cache.h"
#include "core/metrics/quadric/quadric_surface.h"
#include "core/metrics/surface_normals.h"
#include "core/metrics/traversal_order/traversal_tree.h"
#include "core/search/cloud_index.h"

namespace pcqa {

class DeviceCopy;

// The correspondences between a reference and a distorted cloud, in both directions.
struct PairCorrespondences {
  CorrespondenceCache from_reference;
  CorrespondenceCache from_distorted;

  static std::uint64_t estimate_bytes(std::uint64_t reference_points,
                                      std::uint64_t distorted_points) {
    return CorrespondenceCache::estimate_bytes(reference_points) +
           CorrespondenceCache::estimate_bytes(distorted_points);
  }
};

// The program and input whose tie order a TraversalTree reproduces.
enum class TieOrder {
  kPcqm,             // On the unmerged points, in file order.
  kPcError,          // On the merged points.
  kPcErrorUnmerged,  // On the unmerged points, in (x, y, z) order.
};

// Owns a deduplicated cloud, and builds each item derived from it once, on first use. One thread
// at a time may call it; worker threads may share the items. A metric includes the items that it
// requests, except the index, in its memory estimate.
class PreparedCloud {
 public:
  // `cloud` must have points.
  PreparedCloud(MergedCloud cloud, SearchBackend search);
  // For a distorted cloud. `reference` must outlive it.
  PreparedCloud(MergedCloud cloud, PreparedCloud& reference, const Workers& workers);

  const MergedCloud& cloud() const { return *cloud_; }

  // Whether this distorted cloud has exactly the reference's positions, and so the same ranks. It
  // then shares the items that depend on positions alone.
  bool shares_geometry() const { return geometry_source_ != nullptr; }

  // A compute back end caches its copy of the cloud here.
  std::shared_ptr<DeviceCopy>& device_copy() { return device_copy_; }

  const InlierExtent& get_inlier_extent(const Workers& workers);

  const CloudIndex& get_index(const Workers& workers);

  const SurfaceNormals& get_normals(const Workers& workers);

  // See fit_quadric_surface.
  std::span<const SurfacePoint> get_quadric_surface(double radius, const Workers& workers);

  // Its indices refer to get_merged_points or get_unmerged_points, as `order` says. It is freed
  // when its last user releases it.
  std::shared_ptr<const TraversalTree> get_traversal_tree(TieOrder order, const Workers& workers);

  // See convert_colours. The array is freed when its last user releases it.
  std::shared_ptr<const LargeArray<Point>> get_colours(const ColourSpace& space,
                                                       const Workers& workers);

  // Call it on the distorted cloud. `reference` is the same in every call, and outlives this cloud.
  PairCorrespondences& get_correspondences(PreparedCloud& reference, const Workers& workers,
                                           double tie_tolerance = 0);

 private:
  std::shared_ptr<const MergedCloud> cloud_;
  SearchBackend search_;
  PreparedCloud* geometry_source_ = nullptr;
  std::shared_ptr<DeviceCopy> device_copy_;
  std::optional<InlierExtent> inlier_extent_;
  std::unique_ptr<const CloudIndex> index_;  // Its address survives a move of this object.
  std::optional<SurfaceNormals> normals_;
  std::map<double, LargeArray<SurfacePoint>> quadric_surfaces_;  // By radius.
  std::map<TieOrder, std::weak_ptr<const TraversalTree>> traversal_trees_;
  std::map<const ColourSpace*, std::weak_ptr<const LargeArray<Point>>> colours_;
  std::map<double, PairCorrespondences> correspondences_;  // By tie tolerance.
};

}  // namespace pcqa
