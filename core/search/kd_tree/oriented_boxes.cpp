#include "core/search/kd_tree/oriented_boxes.h"

#include <Eigen/Eigenvalues>
#include <Eigen/Geometry>
#include <algorithm>
#include <cmath>

namespace pcqa {
namespace {

Eigen::Vector3d get_offset_from_centre(const Aabbf& box, const Point& point) {
  return {double{point.x} - box.get_centre(0), double{point.y} - box.get_centre(1),
          double{point.z} - box.get_centre(2)};
}

// Rounding in the quaternion tilts the axes a little, but this still keeps every length.
[[gnu::always_inline]] inline Eigen::Vector3d rotate_vector(const std::array<float, 4>& rotation,
                                                            const Eigen::Vector3d& v) {
  const Eigen::Vector3d axis(rotation[0], rotation[1], rotation[2]);
  const double w = rotation[3];
  const Eigen::Vector3d cross_product = axis.cross(v);
  return v + 2 / (axis.squaredNorm() + w * w) * (w * cross_product + axis.cross(cross_product));
}

}  // namespace

void OrientedBoxes::initialize_entry(Entry& entry, const Node& node,
                                     std::span<const std::uint32_t> ranks,
                                     std::span<const Point> points) {
  const Aabbf box = node.box;
  Eigen::Vector3d sum = Eigen::Vector3d::Zero();
  Eigen::Matrix3d products = Eigen::Matrix3d::Zero();
  double count = 0;
  for (std::size_t i = 0; i < ranks.size(); i += ranks.size() / 64 + 1, ++count) {
    const Eigen::Vector3d offset = get_offset_from_centre(box, points[ranks[i]]);
    sum += offset;
    products += offset * offset.transpose();
  }
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver;
  solver.computeDirect(products - sum * sum.transpose() / count);
  Eigen::Matrix3d axes = solver.eigenvectors().transpose();
  axes.row(2) = axes.row(0).cross(axes.row(1));
  Eigen::Map<Eigen::Quaternionf>(entry.rotation.data()) = Eigen::Quaterniond(axes).cast<float>();

  Eigen::AlignedBox3d extent;
  for (const std::uint32_t rank : ranks)
    extent.extend(rotate_vector(entry.rotation, get_offset_from_centre(box, points[rank])));
  for (int axis = 0; axis < 3; ++axis) {
    entry.low[axis] = std::nextafter(static_cast<float>(extent.min()[axis]), -Aabbf::kInfinity);
    entry.high[axis] = std::nextafter(static_cast<float>(extent.max()[axis]), Aabbf::kInfinity);
  }

  Eigen::Array3d sides = extent.sizes();
  Eigen::Array3d aligned_sides(box.get_extent(0), box.get_extent(1), box.get_extent(2));
  std::ranges::sort(sides);
  std::ranges::sort(aligned_sides);
  entry.is_thinner = (2 * sides < aligned_sides).any();
}

double OrientedBoxes::compute_lower_bound(const Tree& tree, std::span<const Point> points,
                                          const Node& node, const Point& query) {
  std::call_once(allocated_, [&] { entries_ = std::vector<Entry>(tree.nodes.size() / 2); });
  Entry& entry = entries_[node.children / 2];
  std::call_once(entry.initialized,
                 [&] { initialize_entry(entry, node, tree.get_ranks(node), points); });
  if (!entry.is_thinner) return 0;

  const Eigen::Vector3d local_query =
      rotate_vector(entry.rotation, get_offset_from_centre(node.box, query));
  const auto gap = [&](int axis) {
    return local_query[axis] -
           std::clamp<double>(local_query[axis], entry.low[axis], entry.high[axis]);
  };
  constexpr double kRoundingMargin = 1 - 1e-13;
  return kRoundingMargin * squared_length(gap(0), gap(1), gap(2));
}

}  // namespace pcqa
