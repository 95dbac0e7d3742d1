#include "core/metrics/prepared_cloud.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/cloud/point_vector.h"

namespace pcqa {
namespace {

bool have_same_positions(const MergedCloud& a, const MergedCloud& b, const Workers& workers) {
  if (a.points.size() != b.points.size()) return false;
  std::atomic<bool> are_equal = true;
  workers.for_each_range(a.points.size(), 1UZ << 16, [&](std::size_t begin, std::size_t end) {
    const auto get_range = [&](const MergedCloud& cloud) {
      return std::span(cloud.points).subspan(begin, end - begin);
    };
    if (are_equal &&
        !std::ranges::equal(get_range(a), get_range(b), [](const Point& p, const Point& q) {
          return is_true_on_all_axes(to_point_vector(p) == to_point_vector(q));
        })) {
      are_equal = false;
    }
  });
  return are_equal;
}

template <typename Item, typename Build>
std::shared_ptr<const Item> lock_or_build(std::weak_ptr<const Item>& cached, const Build& build) {
  std::shared_ptr<const Item> item = cached.lock();
  if (!item) cached = item = std::make_shared<const Item>(build());
  return item;
}

}  // namespace

PreparedCloud::PreparedCloud(MergedCloud cloud, SearchBackend search)
    : cloud_(std::make_shared<const MergedCloud>(std::move(cloud))), search_(search) {}

PreparedCloud::PreparedCloud(MergedCloud cloud, PreparedCloud& reference, const Workers& workers)
    : PreparedCloud(std::move(cloud), reference.search_) {
  if (have_same_positions(*cloud_, reference.cloud(), workers)) geometry_source_ = &reference;
}

const InlierExtent& PreparedCloud::get_inlier_extent(const Workers& workers) {
  if (!inlier_extent_) {
    inlier_extent_ = compute_inlier_extent(cloud_->points, cloud_->bounds,
                                           cloud_->has_integer_coordinates, workers);
  }
  return *inlier_extent_;
}

const CloudIndex& PreparedCloud::get_index(const Workers& workers) {
  if (!index_) {
    index_ = shares_geometry()
                 ? std::make_unique<const CloudIndex>(cloud_, geometry_source_->get_index(workers))
                 : std::make_unique<const CloudIndex>(cloud_, search_, workers);
  }
  return *index_;
}

const SurfaceNormals& PreparedCloud::get_normals(const Workers& workers) {
  if (!normals_) normals_.emplace(get_index(workers), workers);
  return *normals_;
}

std::span<const SurfacePoint> PreparedCloud::get_quadric_surface(double radius,
                                                                 const Workers& workers) {
  if (shares_geometry()) return geometry_source_->get_quadric_surface(radius, workers);
  LargeArray<SurfacePoint>& surface = quadric_surfaces_[radius];
  if (surface.empty()) surface = fit_quadric_surface(get_index(workers), radius, workers);
  return surface;
}

std::shared_ptr<const TraversalTree> PreparedCloud::get_traversal_tree(TieOrder order,
                                                                       const Workers& workers) {
  if (order == TieOrder::kPcError && shares_geometry())
    return geometry_source_->get_traversal_tree(order, workers);
  const SortedPoints sorted =
      order == TieOrder::kPcError ? get_merged_points(*cloud_) : get_unmerged_points(*cloud_);
  const bool is_pcqm = order == TieOrder::kPcqm;
  const auto initial_order =
      is_pcqm ? std::span(cloud_->file_indices) : std::span<const std::uint32_t>();
  const auto variant = is_pcqm ? TraversalTree::Variant::kPcqm : TraversalTree::Variant::kPcError;
  return lock_or_build(traversal_trees_[order], [&] {
    return TraversalTree(sorted.points, initial_order, variant, workers);
  });
}

std::shared_ptr<const LargeArray<Point>> PreparedCloud::get_colours(const ColourSpace& space,
                                                                    const Workers& workers) {
  return lock_or_build(colours_[&space],
                       [&] { return convert_colours(get_index(workers), space, workers); });
}

PairCorrespondences& PreparedCloud::get_correspondences(PreparedCloud& reference,
                                                        const Workers& workers,
                                                        double tie_tolerance) {
  const CloudIndex& reference_index = reference.get_index(workers);
  const CloudIndex& distorted_index = get_index(workers);
  return correspondences_
      .try_emplace(tie_tolerance,
                   CorrespondenceCache(reference_index, distorted_index, tie_tolerance),
                   CorrespondenceCache(distorted_index, reference_index, tie_tolerance))
      .first->second;
}

}  // namespace pcqa
