#include "tests/unit/metrics/reference_implementation.h"

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/cloud/colour.h"
#include "core/cloud/deduplicate.h"
#include "core/cloud/far_outliers.h"
#include "core/search/distance.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {
namespace {

using Eigen::Matrix3d;
using Eigen::Vector3d;
using Ranks = std::vector<int>;
using Vectors = std::vector<Vector3d>;

constexpr double kMatlabEps = 0x1p-52;

struct BruteForceCloud : MergedCloud {
  Vectors positions;

  explicit BruteForceCloud(const Cloud& cloud)
      : MergedCloud(merge_duplicates(cloud, get_workers())) {
    for (const Point& p : points) positions.emplace_back(p.x, p.y, p.z);
  }

  int size() const { return static_cast<int>(points.size()); }

  Ranks find_nearest(int rank, int k) const {
    std::vector<NeighbourKey> keys(size());
    for (int i = 0; i < size(); ++i)
      keys[i] = make_neighbour_key(squared_distance(points[i], points[rank]), i);
    Ranks ranks(std::min(k, size()));
    std::partial_sort(keys.begin(), keys.begin() + std::ssize(ranks), keys.end());
    for (std::size_t j = 0; j < ranks.size(); ++j) ranks[j] = static_cast<int>(get_rank(keys[j]));
    return ranks;
  }

  Ranks find_within(const Vector3d& centre, double squared_radius) const {
    Ranks ranks;
    for (int i = 0; i < size(); ++i) {
      if ((positions[i] - centre).squaredNorm() <= squared_radius) ranks.push_back(i);
    }
    return ranks;
  }

  Ranks find_ties(const Vector3d& query) const {
    double min_distance = INFINITY;
    for (const Vector3d& p : positions)
      min_distance = std::min(min_distance, (p - query).squaredNorm());
    Ranks ranks = find_within(query, min_distance);
    ranks.resize(std::min<std::size_t>(ranks.size(), 30));
    return ranks;
  }
};

Vector3d compute_mean(const Vectors& values, const Ranks& ranks) {
  Vector3d sum = Vector3d::Zero();
  for (const int rank : ranks) sum += values[rank];
  return sum / static_cast<double>(ranks.size());
}

struct PrincipalComponents {
  Vector3d centroid, normal;
  Eigen::Array3d variances;

  PrincipalComponents(const Vectors& values, const Ranks& ranks)
      : centroid(compute_mean(values, ranks)) {
    // Offsets from a member, or equal values would have a variance of rounding noise.
    const Vector3d& first = values[ranks.front()];
    Vector3d sum = Vector3d::Zero();
    Matrix3d products = Matrix3d::Zero();
    for (const int rank : ranks) {
      const Vector3d offset = values[rank] - first;
      sum += offset;
      products += offset * offset.transpose();
    }
    const auto count = static_cast<double>(ranks.size());
    const Eigen::SelfAdjointEigenSolver<Matrix3d> solver(products / count -
                                                         sum * sum.transpose() / (count * count));
    const Eigen::Array3d found = solver.eigenvalues().reverse();
    variances = (found < 1e-6 * found[0]).select(0, found);
    normal = solver.eigenvectors().col(0);
    const double tie = normal.cwiseAbs().maxCoeff() - 1e-4;
    if (*std::ranges::find_if(normal, [&](double v) { return std::abs(v) >= tie; }) < 0)
      normal *= -1;
  }

  double compute_entropy() const { return -(variances * (variances + kMatlabEps).log()).sum(); }
  double compute_parallelity(int axis) const {
    return 1 - (std::abs(normal[axis]) < 1 - 1e-6 ? normal[axis] : std::round(normal[axis]));
  }
};

Vector3d convert_to_cielab(const Vector3d& rgb) {
  const Matrix3d to_xyz{{0.4124564, 0.3575761, 0.1804375},
                        {0.2126729, 0.7151522, 0.0721750},
                        {0.0193339, 0.1191920, 0.9503041}};
  const Vector3d linear = (rgb / 255).unaryExpr(
      [](double v) { return v <= 0.04045 ? v / 12.92 : std::pow((v + 0.055) / 1.055, 2.4); });
  const Vector3d f =
      (to_xyz * linear).cwiseQuotient(Vector3d(0.95047, 1, 1.08883)).unaryExpr([](double t) {
        return t > 216.0 / 24389 ? std::cbrt(t) : (24389.0 / 27 * t + 16) / 116;
      });
  return {116 * f.y() - 16, 500 * (f.x() - f.y()), 200 * (f.y() - f.z())};
}

Vector3d convert_colour(Colour colour, const std::string& space) {
  if (space == "ycbcr") colour = to_ycbcr(colour);
  Vector3d stored(colour.r, colour.g, colour.b);
  if (space == "cielab") return convert_to_cielab(stored);
  if (space != "gaussian") return stored;
  return Matrix3d{{0.06, 0.63, 0.27}, {0.30, 0.04, -0.35}, {0.34, -0.60, 0.17}} * stored;
}

using Row = std::vector<double>;

Row compute_descriptors(const Vector3d& position, const Vector3d& colour,
                        const PrincipalComponents& g, const PrincipalComponents& t) {
  const Eigen::Array3d& l = g.variances;
  // clang-format off
  return {l[0], l[1], l[2], l.sum(),
          (l[0] - l[1]) / l[0], (l[1] - l[2]) / l[0], l[2] / l[0], (l[0] - l[2]) / l[0],
          std::cbrt(l.prod()), g.compute_entropy(), l[2] / l.sum(),
          l[2] == 0 ? 0 : std::abs((position - g.centroid).dot(g.normal)),
          g.compute_parallelity(0), g.compute_parallelity(1), g.compute_parallelity(2),
          colour[0], colour[1], colour[2],
          t.variances[0], t.variances[1], t.variances[2], t.variances.sum(), t.compute_entropy()};
  // clang-format on
}

Row compute_point_features(const std::vector<Row>& descriptors, const Ranks& ranks) {
  Row features(46);
  const auto k = static_cast<double>(ranks.size());
  for (int d = 0; d < 23; ++d) {
    double mean = 0;
    double squares = 0;
    for (const int rank : ranks) mean += descriptors[rank][d] / k;
    for (const int rank : ranks) squares += std::pow(descriptors[rank][d] - mean, 2);
    const double deviation = std::sqrt(squares / (k - 1));
    features[d] = mean;
    features[23 + d] = deviation < 1e-6 * std::abs(mean) ? 0 : deviation;
  }
  return features;
}

std::vector<Row> compute_cloud_features(const BruteForceCloud& cloud, double radius,
                                        const PointPcaOptions& options) {
  Vectors colours;
  for (const Point& p : cloud.points)
    colours.push_back(convert_colour(p.colour, options.colour_space));
  std::vector<Row> descriptors(cloud.size());
  for (int i = 0; i < cloud.size(); ++i) {
    Ranks region = cloud.find_within(cloud.positions[i], radius * radius);
    if (region.size() < 3) region = cloud.find_nearest(i, 3);
    descriptors[i] = compute_descriptors(cloud.positions[i], colours[i], {cloud.positions, region},
                                         {colours, region});
  }
  std::vector<Row> features(cloud.size());
  for (int i = 0; i < cloud.size(); ++i)
    features[i] = compute_point_features(descriptors, cloud.find_nearest(i, options.k));
  return features;
}

Vectors get_floored_colours(const BruteForceCloud& cloud) {
  Vectors colours;
  for (const Point& p : cloud.points) colours.emplace_back(p.colour.r, p.colour.g, p.colour.b);
  for (const auto& [rank, count, c] : cloud.duplicate_groups)
    colours[rank] = Vector3d(c.r, c.g, c.b);
  return colours;
}

using PsnrErrors = Eigen::Array<double, 7, 1>;  // D1 and D2, their largest, then Y, Cb and Cr.

PsnrErrors compute_errors(const BruteForceCloud& from, const BruteForceCloud& to,
                          const Vectors& normals) {
  const Matrix3d to_yuv{{0.2126, 0.7152, 0.0722}, {-0.1146, -0.3854, 0.5}, {0.5, -0.4542, -0.0458}};
  const Vectors own = get_floored_colours(from);
  const Vectors others = get_floored_colours(to);
  PsnrErrors errors = PsnrErrors::Zero();
  for (int i = 0; i < from.size(); ++i) {
    const Vector3d& x = from.positions[i];
    const Ranks ties = to.find_ties(x);
    Eigen::Array2d both((x - to.positions[ties[0]]).squaredNorm(), 0);
    for (const int y : ties)
      both[1] += std::pow((x - to.positions[y]).dot(normals[y]), 2) / ties.size();
    const Vector3d mean = compute_mean(others, ties).array().round();
    errors.head<2>() += both / from.size();
    errors.segment<2>(2) = errors.segment<2>(2).max(both);
    errors.tail<3>() += (to_yuv * (own[i] - mean) / 255).array().square() / from.size();
  }
  return errors;
}

}  // namespace

std::vector<double> compute_expected_pointpca(const Cloud& reference, const Cloud& distorted,
                                              const PointPcaOptions& options) {
  const std::array clouds{BruteForceCloud(reference), BruteForceCloud(distorted)};
  const auto [box, has_integer_coordinates, _] = compute_inlier_extent(
      clouds[0].points, clouds[0].bounds, clouds[0].has_integer_coordinates, get_workers());
  double radius =
      options.radius_ratio * std::max({box.get_extent(0), box.get_extent(1), box.get_extent(2)});
  if (has_integer_coordinates) radius = std::max(1.0, std::floor(radius + 0.5));
  const std::array features{compute_cloud_features(clouds[0], radius, options),
                            compute_cloud_features(clouds[1], radius, options)};
  Row predictors(46);
  for (const int from : {0, 1}) {
    Row means(46);
    for (int i = 0; i < clouds[from].size(); ++i) {
      const Row& a = features[from][i];
      const Row& b =
          features[1 - from][clouds[1 - from].find_ties(clouds[from].positions[i]).front()];
      for (int f = 0; f < 46; ++f) {
        means[f] += std::abs(a[f] - b[f]) / (std::max(std::abs(a[f]), std::abs(b[f])) + kMatlabEps);
      }
    }
    for (int f = 0; f < 46; ++f)
      predictors[f] = std::max(predictors[f], means[f] / clouds[from].size());
  }
  return predictors;
}

RegionVariances compute_region_variances(std::span<const Point> points, const Point& centre,
                                         double radius) {
  const auto get_vector = [](const Point& p) { return Vector3d(p.x, p.y, p.z); };
  Vectors positions, colours;
  for (const Point& p : points) {
    if ((get_vector(p) - get_vector(centre)).squaredNorm() > radius * radius) continue;
    positions.push_back(get_vector(p));
    colours.push_back(convert_colour(p.colour, "rgb"));
  }
  Ranks all(positions.size());
  std::ranges::iota(all, 0);
  return {all.size(), PrincipalComponents(positions, all).variances.sum(),
          PrincipalComponents(colours, all).variances.sum()};
}

std::map<std::string, double> compute_expected_psnr(const Cloud& reference, const Cloud& distorted,
                                                    double peak) {
  const BruteForceCloud a(reference);
  const BruteForceCloud b(distorted);
  const bool estimate = a.normals.empty();
  Vectors normals(a.size());
  std::vector<Ranks> sources(b.size());
  for (int i = 0; i < a.size(); ++i) {
    normals[i] = estimate ? PrincipalComponents(a.positions, a.find_nearest(i, 12)).normal
                          : Vector3d(a.normals[i][0], a.normals[i][1], a.normals[i][2]);
    for (const int y : b.find_ties(a.positions[i])) sources[y].push_back(i);
  }
  Vectors received(b.size(), Vector3d::Zero());
  for (int y = 0; y < b.size(); ++y) {
    const Vector3d& nearest_normal = normals[a.find_ties(b.positions[y]).front()];
    for (const int i : sources[y]) {
      received[y] += normals[i] * (estimate && normals[i].dot(nearest_normal) < 0 ? -1.0 : 1.0) /
                     sources[y].size();
    }
  }
  const PsnrErrors errors = compute_errors(a, b, received).max(compute_errors(b, a, normals));
  const PsnrErrors geometry = 10 * (3 * peak * peak / errors).log10();
  const PsnrErrors colour = -10 * errors.log10();
  return {{"d1_mse", errors[0]},
          {"d2_mse", errors[1]},
          {"d1_psnr", geometry[0]},
          {"d2_psnr", geometry[1]},
          {"d1_hausdorff_psnr", geometry[2]},
          {"d2_hausdorff_psnr", geometry[3]},
          {"y_psnr", colour[4]},
          {"cb_psnr", colour[5]},
          {"cr_psnr", colour[6]}};
}

}  // namespace pcqa::test
