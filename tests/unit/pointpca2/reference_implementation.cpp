#include "tests/unit/pointpca2/reference_implementation.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <numbers>

#include "core/cloud/colour.h"
#include "core/search/distance.h"

namespace pcqa::test {
namespace {

using Variances = Eigen::Array3d;
using PointMatrix = Eigen::Matrix3Xd;  // A point in each column.

constexpr double kEpsilon = 0x1p-52;

struct Neighbourhood {
  PointMatrix positions, colours;

  Neighbourhood(const MergedCloud& cloud, const Point& query, int k)
      : positions(3, k), colours(3, k) {
    std::vector<Point> points(cloud.points.begin(), cloud.points.end());
    std::ranges::stable_sort(points, [&](const Point& a, const Point& b) {
      return squared_distance(a, query) < squared_distance(b, query);
    });
    for (int j = 0; j < k; ++j) {
      const Colour colour = to_ycbcr(points[j].colour);
      positions.col(j) << points[j].x, points[j].y, points[j].z;
      colours.col(j) << colour.r, colour.g, colour.b;
    }
  }
};

Eigen::Matrix3d compute_covariance(const PointMatrix& a, const PointMatrix& b) {
  const PointMatrix centred_a = a.colwise() - a.rowwise().mean();
  const PointMatrix centred_b = b.colwise() - b.rowwise().mean();
  return centred_a.lazyProduct(centred_b.transpose()) / static_cast<double>(a.cols());
}

Eigen::Matrix3d compute_axes(const PointMatrix& points) {
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(compute_covariance(points, points));
  Eigen::Matrix3d axes = solver.eigenvectors().rowwise().reverse();
  for (auto axis : axes.colwise()) {
    int leading_index = 0;
    while (std::abs(axis[leading_index]) < axis.cwiseAbs().maxCoeff() - 1e-4) ++leading_index;
    if (axis[leading_index] < 0) axis = -axis;
  }
  return axes;
}

double compute_similarity(double a, double b) {
  return 1 - std::abs(a - b) / (std::abs(a) + std::abs(b) + kEpsilon);
}

struct VariancePair {
  Variances a, b, covariances;

  VariancePair(const PointMatrix& in_a, const PointMatrix& in_b, double noise)
      : a(compute_covariance(in_a, in_a).diagonal()),
        b(compute_covariance(in_b, in_b).diagonal()),
        covariances(compute_covariance(in_a, in_b).diagonal()) {
    a = (a < noise * a.maxCoeff()).select(0, a).eval();
    b = (b < noise * b.maxCoeff()).select(0, b).eval();
    covariances = (a * b == 0).select(0, covariances).eval();
  }

  double compare_descriptor(double (*descriptor)(const Variances&)) const {
    return compute_similarity(descriptor(a), descriptor(b));
  }
  double compare_variance(int i) const { return compute_similarity(a[i], b[i]); }
  double compute_mismatch(int i) const {
    return std::abs(std::sqrt(a[i] * b[i]) - covariances[i]) / (std::sqrt(a[i] * b[i]) + kEpsilon);
  }
  double compare_omnivariance() const {
    return compare_descriptor([](const Variances& v) { return std::cbrt(v.prod()); });
  }
  double compare_entropy() const {
    return compare_descriptor([](const Variances& v) { return -(v * (v + kEpsilon).log()).sum(); });
  }
};

std::vector<double> compute_samples(const Neighbourhood& a, const Neighbourhood& b) {
  const Eigen::Vector3d centroid = a.positions.rowwise().mean();
  const Eigen::Matrix3d to_frame = compute_axes(a.positions).transpose();
  const PointMatrix in_a = to_frame.lazyProduct(a.positions.colwise() - centroid);
  const PointMatrix in_b = to_frame.lazyProduct(b.positions.colwise() - centroid);
  const Eigen::Vector3d pa = in_a.col(0).cwiseAbs();
  const Eigen::Vector3d pb = in_b.col(0).cwiseAbs();
  const Eigen::Vector3d error = (in_b.col(0) - in_a.col(0)).cwiseAbs();
  const Eigen::Vector3d cb = in_b.rowwise().mean().cwiseAbs();
  const Eigen::Matrix3d u = compute_axes(in_b);
  const VariancePair t(a.colours, b.colours, 0);
  const VariancePair g(in_a, in_b, 1e-6);
  const auto compare_mean = [&](int i) {
    return compute_similarity(a.colours.row(i).mean(), b.colours.row(i).mean());
  };
  // clang-format off
  return {compare_mean(0), compare_mean(1), compare_mean(2),
          t.compare_variance(0), t.compare_variance(1), t.compare_variance(2),
          t.compute_mismatch(0), t.compute_mismatch(1), t.compute_mismatch(2),
          compute_similarity(t.a.sum(), t.b.sum()),
          t.compare_omnivariance(), t.compare_entropy(),
          error.norm(), error.x(), error.y(), error.z(), pa.y(), pa.z(),
          pb.norm(), pb.y(), pb.z(), cb.norm(), cb.y(), cb.z(),
          g.compare_variance(0), g.compare_variance(1), g.compare_variance(2),
          g.compute_mismatch(0), g.compute_mismatch(1), g.compute_mismatch(2),
          g.compare_omnivariance(), g.compare_entropy(),
          g.compare_descriptor([](const Variances& v) { return (v[0] - v[2]) / v[0]; }),
          g.compare_descriptor([](const Variances& v) { return (v[1] - v[2]) / v[0]; }),
          g.compare_descriptor([](const Variances& v) { return (v[0] - v[1]) / v[0]; }),
          g.compare_descriptor([](const Variances& v) { return v[2] / v.sum(); }),
          g.compare_descriptor([](const Variances& v) { return v[2] / v[0]; }),
          1 - 2 * std::acos(std::min(1.0, std::abs(u(1, 1)))) / std::numbers::pi,
          1 - u(0, 0), 1 - u(2, 2)};
  // clang-format on
}

}  // namespace

std::vector<double> compute_reference_pointpca2(const MergedCloud& reference,
                                                const MergedCloud& distorted, int k) {
  std::vector<double> sums(40);
  std::vector<int> counts(40);
  for (const Point& point : reference.points) {
    const auto samples =
        compute_samples(Neighbourhood(reference, point, k), Neighbourhood(distorted, point, k));
    for (std::size_t i = 0; i < samples.size(); ++i) {
      if (!std::isfinite(samples[i])) continue;
      sums[i] += samples[i];
      ++counts[i];
    }
  }
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] /= counts[i];
  return sums;
}

}  // namespace pcqa::test
