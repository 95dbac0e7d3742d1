#include "core/registration/surface_icp.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <optional>

namespace pcqa::registration {
namespace {

// Each round summarises the points again, so both clouds converge to the same voxels.
constexpr int kMaxRounds = 3;
constexpr int kStepsPerRound = 8;
constexpr std::size_t kMaxCorrespondences = 2048;
// In voxels.
constexpr float kNormalRadius = 1.6F;
constexpr double kConvergenceThreshold = 1e-3;
constexpr double kMinResidual = 1e-6;

Eigen::Vector3d to_eigen_vector(const Vec3f& position) {
  return {position[0], position[1], position[2]};
}

// The reference's normals, each computed on first use.
class NormalCache {
 public:
  explicit NormalCache(const CentroidTree& tree) : tree_(tree), normals_(tree.centroids().size()) {}

  const Eigen::Vector3d& get_normal(std::size_t index) {
    if (!normals_[index]) normals_[index] = estimate_normal(tree_.centroids()[index].centre);
    return *normals_[index];
  }

 private:
  Eigen::Vector3d estimate_normal(const Vec3f& position) const {
    Eigen::Matrix3d scatter = Eigen::Matrix3d::Zero();
    tree_.visit_within(position, kNormalRadius, [&](const VoxelCentroid& centroid) {
      const Eigen::Vector3d offset = to_eigen_vector(centroid.centre) - to_eigen_vector(position);
      scatter += offset * offset.transpose();
      return true;
    });
    return Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d>()
        .computeDirect(scatter)
        .eigenvectors()
        .col(0);
  }

  const CentroidTree& tree_;
  std::vector<std::optional<Eigen::Vector3d>> normals_;
};

// A distorted centroid and the reference's nearest.
struct Correspondence {
  Eigen::Vector4d jacobian;  // Of `distance`, with respect to the offset and the scale.
  double distance;           // Signed, from the reference's tangent plane.
  double weight;
};

std::vector<Correspondence> find_correspondences(const VoxelGridSummary& reference,
                                                 NormalCache& normals,
                                                 const VoxelGridSummary& distorted,
                                                 const ScaleTranslation& correction) {
  std::vector<Correspondence> correspondences;
  const auto order = distorted.tree.get_tree_order();
  for (std::size_t i = 0; i < order.size(); i += 1 + order.size() / kMaxCorrespondences) {
    const VoxelCentroid& source = distorted.tree.centroids()[order[i]];
    const Vec3f& from = source.centre;
    const Vec3f position = to_grid_position({from[0], from[1], from[2], {}}, correction);
    const std::size_t nearest = reference.tree.find_nearest(position).index;
    const VoxelCentroid& target = reference.tree.centroids()[nearest];
    const Eigen::Vector3d& normal = normals.get_normal(nearest);
    correspondences.push_back(
        {{normal.x(), normal.y(), normal.z(), normal.dot(to_eigen_vector(target.centre))},
         normal.dot(to_eigen_vector(position) - to_eigen_vector(target.centre)),
         std::min(source.sample_count / distorted.sample_count,
                  target.sample_count / reference.sample_count)});
  }
  return correspondences;
}

double compute_median_distance(std::vector<Correspondence>& correspondences) {
  const auto middle = correspondences.begin() + std::ssize(correspondences) / 2;
  std::nth_element(correspondences.begin(), middle, correspondences.end(),
                   [](const Correspondence& a, const Correspondence& b) {
                     return std::abs(a.distance) < std::abs(b.distance);
                   });
  return std::max(std::abs(middle->distance), kMinResidual);
}

// One Gauss-Newton step, with Cauchy weights that suppress outliers and missing regions.
Eigen::Vector4d solve_gauss_newton_step(std::span<const Correspondence> correspondences,
                                        double residual) {
  Eigen::Matrix4d hessian = Eigen::Matrix4d::Zero();
  Eigen::Vector4d gradient = Eigen::Vector4d::Zero();
  double weight_sum = 0;
  for (const Correspondence& correspondence : correspondences) {
    const double normalized_distance = correspondence.distance / (3 * residual);
    const double weight = correspondence.weight / (1 + normalized_distance * normalized_distance);
    hessian += weight * correspondence.jacobian * correspondence.jacobian.transpose();
    gradient += weight * correspondence.distance * correspondence.jacobian;
    weight_sum += weight;
  }
  // The damping holds unconstrained directions fixed, such as a translation within a plane.
  hessian.diagonal() += weight_sum * Eigen::Vector4d(0.005, 0.005, 0.005, 1);
  return -hessian.ldlt().solve(gradient);
}

}  // namespace

IcpResult run_surface_icp(const VoxelGridSummary& reference, std::span<const Point> points,
                          ScaleTranslation to_grid, const Workers& workers) {
  constexpr double kRadiusInVoxels = 20;
  constexpr double kMaxScaleStep = 0.2;
  NormalCache normals(reference.tree);
  double residual = 0;
  for (int round = 0; round < kMaxRounds; ++round) {
    const VoxelGridSummary distorted = summarise_sample(points, to_grid, workers);
    ScaleTranslation correction;
    int step_count = 0;
    for (bool has_converged = false; !has_converged && step_count < kStepsPerRound; ++step_count) {
      workers.check_cancelled();
      std::vector<Correspondence> correspondences =
          find_correspondences(reference, normals, distorted, correction);
      residual = compute_median_distance(correspondences);
      const Eigen::Vector4d step = solve_gauss_newton_step(correspondences, residual);
      correction = correction.compose_with(
          {1 + std::clamp(step[3], -kMaxScaleStep, kMaxScaleStep), {step[0], step[1], step[2]}});
      has_converged =
          step.head<3>().norm() + kRadiusInVoxels * std::abs(step[3]) < kConvergenceThreshold;
    }
    to_grid = to_grid.compose_with(correction);
    if (step_count == 1) break;
  }
  return {to_grid, residual};
}

}  // namespace pcqa::registration
