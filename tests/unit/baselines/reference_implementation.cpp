#include "tests/unit/baselines/reference_implementation.h"

#include <Eigen/Dense>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <ranges>

#include "core/cloud/colour.h"

namespace pcqa::test {
namespace {

using Eigen::Vector3d;
using Values = std::vector<double>;

Vector3d to_vector(const Point& p) { return {p.x, p.y, p.z}; }

double get_squared_distance(const Point& a, const Point& b) {
  const Vector3d d = to_vector(a) - to_vector(b);
  return d.x() * d.x() + d.y() * d.y() + d.z() * d.z();
}

std::vector<int> sort_by_distance(std::vector<int> order, std::span<const Point> points,
                                  const Point& query, std::size_t count) {
  std::vector<std::pair<double, int>> keys;
  for (const int i : order) keys.emplace_back(get_squared_distance(points[i], query), keys.size());
  count = std::min(count, keys.size());
  std::partial_sort(keys.begin(), keys.begin() + static_cast<int>(count), keys.end());
  std::vector<int> nearest;
  for (std::size_t j = 0; j < count; ++j) nearest.push_back(order[keys[j].second]);
  return nearest;
}

// Ties are in the order of `points`.
std::vector<int> find_nearest_by_index(std::span<const Point> points, const Point& query,
                                       std::size_t count) {
  std::vector<int> order(points.size());
  std::ranges::iota(order, 0);
  return sort_by_distance(order, points, query, count);
}

double compute_mean(const Values& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

// With weights that need not be normalised.
double compute_mean(const Values& values, const Values& weights) {
  return std::inner_product(values.begin(), values.end(), weights.begin(), 0.0) /
         std::accumulate(weights.begin(), weights.end(), 0.0);
}

double compute_covariance(const Values& a, const Values& b, const Values& weights) {
  const double mean_a = compute_mean(a, weights), mean_b = compute_mean(b, weights);
  Values products;
  for (std::size_t i = 0; i < a.size(); ++i) products.push_back((a[i] - mean_a) * (b[i] - mean_b));
  return compute_mean(products, weights);
}

double compute_variance(const Values& values) {
  return compute_covariance(values, values, Values(values.size(), 1));
}

struct SortedCloud : Cloud {
  std::vector<int> counts;
};

// `mode` is keep, first, average (rounded down) or round.
SortedCloud sort_and_merge(const Cloud& cloud, const std::string& mode) {
  std::map<std::array<float, 3>, std::vector<int>> groups;
  for (int i = 0; const Point& p : cloud.points) groups[{p.x, p.y, p.z}].push_back(i++);
  SortedCloud sorted;
  const auto append_mean = [&](const std::vector<int>& group) {
    const auto get_mean = [&](const auto& get_value) {
      double sum = 0;
      for (const int i : group) sum += get_value(i);
      return std::floor(sum / group.size() + (mode == "round" ? 0.5 : 0));
    };
    Point point = cloud.points[group[0]];
    for (const auto channel : {&Colour::r, &Colour::g, &Colour::b}) {
      point.colour.*channel = static_cast<std::uint8_t>(
          get_mean([&](int i) { return cloud.points[i].colour.*channel; }));
    }
    sorted.points.push_back(point);
    sorted.counts.push_back(static_cast<int>(group.size()));
    if (!cloud.normals.empty()) sorted.normals.push_back(cloud.normals[group[0]]);
    if (!cloud.reflectance.empty())
      sorted.reflectance.push_back(
          static_cast<float>(get_mean([&](int i) { return cloud.reflectance[i]; })));
  };
  for (const auto& [position, group] : groups) {
    if (mode == "keep") {
      for (const int i : group) append_mean({i});
    } else {
      append_mean(mode == "first" ? std::vector{group[0]} : group);
    }
  }
  return sorted;
}

// A quadric fit by pivoted Gram-Schmidt on the design matrix.
struct ReferenceFit {
  double a = 0, b = 0, c = 0, d = 0, e = 0, f = 0;
  Eigen::Matrix3d axes = Eigen::Matrix3d::Identity().rowwise().reverse();  // As columns.

  ReferenceFit(const std::vector<Vector3d>& offsets, bool is_standardized) {
    const auto n = static_cast<int>(offsets.size());
    if (n == 0) return;
    Eigen::MatrixXd points(n, 3);
    for (int i = 0; i < n; ++i) points.row(i) = offsets[i];
    const Eigen::MatrixXd centred = points.rowwise() - points.colwise().mean();
    const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> solver(
        Eigen::Matrix3d(centred.transpose().lazyProduct(centred)));
    if (n > 1) axes = solver.eigenvectors().rowwise().reverse();
    for (auto axis : axes.colwise()) {
      const double tie = axis.cwiseAbs().maxCoeff() - 1e-4;
      if (*std::ranges::find_if(axis, [&](double v) { return std::abs(v) >= tie; }) < 0) axis *= -1;
    }
    const auto project = [&](int axis) -> Eigen::ArrayXd {
      return points.lazyProduct(axes.col(axis));
    };
    const Eigen::ArrayXd x = project(0), y = project(1);
    const double m = (x * x + y * y).mean();
    const double vx = is_standardized ? solver.eigenvalues()[2] / (n - 1) : 1;
    const double vy = is_standardized ? solver.eigenvalues()[1] / (n - 1) : 1;
    solve_pivoted({x * x, y * y, x * y, x, y, Eigen::ArrayXd::Ones(n), project(2)},
                  {m * m, m * m, m * m, m, m, 1}, {vx * vx, vy * vy, vx * vy, vx, vy, 1});
  }

  double get_normal_length() const { return std::sqrt(1 + d * d + e * e); }

 private:
  // The last column is the right-hand side.
  void solve_pivoted(std::array<Eigen::ArrayXd, 7> columns, const Values& units,
                     const Values& scales) {
    std::array<std::array<double, 7>, 6> projections{};
    std::vector<int> pivots;
    while (true) {
      int pivot = -1;
      double best_score = 0;
      for (int j = 0; j < 6; ++j) {
        const double residual = columns[j].square().sum();
        if (residual <= 1e-10 * columns[j].size() * units[j] || residual / scales[j] <= best_score)
          continue;
        pivot = j;
        best_score = residual / scales[j];
      }
      if (pivot < 0) break;
      pivots.push_back(pivot);
      const Eigen::ArrayXd basis = columns[pivot];
      for (int j = 0; j < 7; ++j) {
        projections[pivot][j] = (columns[j] * basis).sum() / basis.square().sum();
        columns[j] -= projections[pivot][j] * basis;
      }
    }
    std::array<double, 6> v{};
    for (const int pivot : std::views::reverse(pivots)) {
      v[pivot] = projections[pivot][6] -
                 std::inner_product(v.begin(), v.end(), projections[pivot].begin(), 0.0);
    }
    std::tie(a, b, c, d, e, f) = v;
  }
};

std::vector<Vector3d> list_offsets_within(std::span<const Point> points, const Point& query,
                                          double radius) {
  std::vector<Vector3d> offsets;
  for (const Point& p : points) {
    if (get_squared_distance(p, query) < radius * radius)
      offsets.emplace_back(to_vector(p) - to_vector(query));
  }
  return offsets;
}

double compute_lab2000hl_lightness(Colour colour) {
  const auto linearize = [](double v) {
    return v > 0.0404482362771076 ? std::pow((v + 0.055) / 1.055, 2.4) : v / 12.92;
  };
  const double y = 0.212586 * linearize(colour.r / 255.0) + 0.71517 * linearize(colour.g / 255.0) +
                   0.0722005 * linearize(colour.b / 255.0);
  const double lightness = 116 * (y > 0.008856 ? std::cbrt(y) : 841 * y / 108 + 4.0 / 29) - 16;
  double integral = 0;
  for (int step = 0; step < 1000; ++step) {
    const double t = (step + 0.5) * lightness / 1000 - 50;
    integral += lightness / 1000 / (1 + 0.015 * t * t / std::sqrt(20 + t * t));
  }
  return integral;
}

double compute_normal_similarity(const Vector3d& a, const Vector3d& b) {
  return 1 - 2 * std::atan2(a.cross(b).norm(), std::abs(a.dot(b))) / std::numbers::pi;
}

struct SsimCloud {
  SortedCloud cloud;
  std::vector<Vector3d> normals;
  std::vector<std::array<double, 4>> features;

  SsimCloud(const Cloud& input, double radius, int k) : cloud(sort_and_merge(input, "round")) {
    Values curvatures;
    for (const Point& p : cloud.points) {
      const auto offsets =
          list_offsets_within(cloud.points, p, std::nextafter(radius, 2 * radius));  // Inclusive.
      const ReferenceFit q(offsets, true);
      const double length = offsets.size() < 3 ? NAN : q.get_normal_length();
      normals.emplace_back(q.axes * Vector3d(-q.d, -q.e, 1) / length);
      curvatures.push_back(((1 + q.d * q.d) * q.a + (1 + q.e * q.e) * q.b - 4 * q.a * q.b * q.c) /
                           std::pow(length, 3));
    }
    for (const Point& p : cloud.points) {
      const std::vector<int> nearest = find_nearest_by_index(cloud.points, p, k);
      std::array<Values, 4> values;
      for (const int j : nearest) {
        values[2].push_back(curvatures[j]);
        values[3].push_back(to_ycbcr(cloud.points[j].colour).r);
        if (j == nearest[0]) continue;
        values[0].push_back(std::sqrt(get_squared_distance(p, cloud.points[j])));
        values[1].push_back(compute_normal_similarity(normals[nearest[0]], normals[j]));
      }
      auto& row = features.emplace_back();
      for (int i = 0; i < 4; ++i)
        row[i] = compute_variance(values[i]) * values[i].size() / (values[i].size() - 1);
    }
  }
};

std::pair<double, double> measure_distribution_distances(const Cloud& from, const Cloud& to,
                                                         double unit, int k) {
  const auto get_luma = [](const Point& p) {
    return 2126 * p.colour.r + 7152 * p.colour.g + 722 * p.colour.b;
  };
  const ReferenceTree tree(to.points, false);
  Values regular, singular, nearest, luminance;
  for (const Point& x : from.points) {
    std::vector<Vector3d> offsets;
    Values lumas;
    Vector3d centroid = Vector3d::Zero();
    for (const int j : tree.find_nearest(x, k)) {
      centroid += offsets.emplace_back((to_vector(to.points[j]) - to_vector(x)) / unit) / k;
      lumas.push_back(get_luma(to.points[j]));
    }
    Eigen::Matrix3d covariance = Eigen::Matrix3d::Zero();
    for (const Vector3d& offset : offsets)
      covariance += (offset - centroid) * (offset - centroid).transpose() / k;
    nearest.push_back(offsets[0].norm());
    if (covariance.determinant() < 1e-6) {
      singular.push_back(nearest.back());
    } else {
      regular.push_back(std::sqrt(centroid.dot(covariance.inverse() * centroid)));
    }
    const double error = std::abs(get_luma(x) - compute_mean(lumas));
    luminance.push_back(compute_variance(lumas) > 0 ? error / std::sqrt(compute_variance(lumas))
                                                    : error > 0);
  }
  if (regular.empty()) return {compute_mean(singular), compute_mean(luminance)};
  const auto [g_min, g_max] = std::ranges::minmax(regular);
  const auto [d_min, d_max] = std::ranges::minmax(nearest);
  for (const double d : singular)
    regular.push_back(d_max > d_min ? g_min + (g_max - g_min) * (d - d_min) / (d_max - d_min)
                                    : g_min);
  return {compute_mean(regular), compute_mean(luminance)};
}

// pc_error's ties, with a tolerance of 0 or 1e-8.
std::vector<int> find_pc_error_ties(const ReferenceTree& tree, const Cloud& cloud,
                                    const Point& query, double tolerance, std::size_t max_count) {
  const auto get_distance = [&](int i) { return get_squared_distance(cloud.points[i], query); };
  std::vector<int> found = tree.find_nearest(query, 10);
  for (std::size_t count = 15;
       count <= max_count && get_distance(found.back()) == get_distance(found[0]); count += 5) {
    found = tree.find_nearest(query, count);
  }
  std::size_t count = 1;
  for (; count < std::min(found.size(), max_count); ++count) {
    const double gap = get_distance(found[count]) - get_distance(found[count - 1]);
    if (gap > 0 && gap >= tolerance) break;
  }
  found.resize(count);
  return found;
}

Vector3d to_rgb(const Point& p) { return Vector3d(p.colour.r, p.colour.g, p.colour.b); }

Vector3d convert_to_mse_space(const Vector3d& rgb, const std::string& space) {
  if (space == "rgb") return rgb;
  if (space == "ycbcr")
    return Eigen::Matrix3d{
               {0.2126, 0.7152, 0.0722}, {-0.1146, -0.3854, 0.5}, {0.5, -0.4542, -0.0458}} *
           rgb / 255;
  const double co = rgb[0] - rgb[2], t = rgb[2] + std::floor(co / 2), cg = rgb[1] - t;
  return {t + std::floor(cg / 2), co, cg};
}

Vector3d match_colour(const Point& x, const SortedCloud& to, std::vector<int> ties,
                      const std::string& rule) {
  const auto get_error = [&](int y) { return (to_rgb(to.points[y]) - to_rgb(x)).squaredNorm(); };
  if (rule == "nearest") ties = {ties[0]};
  if (rule == "min") ties = {*std::ranges::min_element(ties, {}, get_error)};
  if (rule == "max") ties = {*std::ranges::max_element(ties, {}, get_error)};
  Vector3d sum = Vector3d::Zero();
  double total_weight = 0;
  for (const int y : ties) {
    const double weight = rule == "weighted" ? to.counts[y] : 1;
    sum += weight * to_rgb(to.points[y]);
    total_weight += weight;
  }
  return (sum / total_weight).array().round();
}

void add_directed_errors(const SortedCloud& from, const SortedCloud& to,
                         const std::vector<Vector3d>& normals, const Parameters& options,
                         const std::string& suffix, PredictorValues& values) {
  const bool averages_normals = options.at("average_normals") == "true";
  const auto add_error = [&](const std::string& name, double error, bool has_mean, bool has_max) {
    if (has_mean) values[name + "_mse" + suffix] += error / from.points.size();
    if (has_max)
      values[name + "_hausdorff" + suffix] = std::max(values[name + "_hausdorff" + suffix], error);
  };
  const ReferenceTree tree(to.points, false);
  for (std::size_t i = 0; i < from.points.size(); ++i) {
    const Point& x = from.points[i];
    const std::vector<int> ties = find_pc_error_ties(tree, to, x, 1e-8, averages_normals ? 30 : 10);
    Values projections;
    for (const int y : ties)
      projections.push_back(std::pow((to_vector(x) - to_vector(to.points[y])).dot(normals[y]), 2));
    add_error("d1", get_squared_distance(x, to.points[ties[0]]), true, true);
    add_error("d2", averages_normals ? compute_mean(projections) : projections[0], true, true);
    add_error("reflectance", std::pow(from.reflectance[i] - to.reflectance[ties[0]], 2), true,
              true);
    const Vector3d matched = match_colour(x, to, ties, options.at("colour_match"));
    const Vector3d error = convert_to_mse_space(to_rgb(x), options.at("mse_space")) -
                           convert_to_mse_space(matched, options.at("mse_space"));
    for (int c = 0; c < 3; ++c) {
      add_error(std::array{"y", "cb", "cr"}[c], error[c] * error[c], true, false);
      add_error(std::array{"red", "green", "blue"}[c], std::pow(to_rgb(x)[c] - matched[c], 2),
                false, true);
    }
  }
}

}  // namespace

ReferenceTree::ReferenceTree(std::span<const Point> points, bool is_pcqm)
    : points_(points.begin(), points.end()), is_pcqm_(is_pcqm), indices_(points.size()) {
  std::ranges::iota(indices_, 0);
  Vec3d low, high;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [first, last] =
        std::ranges::minmax(points, {}, [&](const Point& p) { return to_vector(p)[axis]; });
    low[axis] = to_vector(first)[axis];
    high[axis] = to_vector(last)[axis];
  }
  build_node(0, static_cast<int>(points.size()), low, high);
}

int ReferenceTree::build_node(int begin, int end, Vec3d low, Vec3d high) {
  const auto id = static_cast<int>(nodes_.size());
  nodes_.push_back({begin, end});
  if (end - begin <= 10) return id;
  const auto narrow = [&](double value) { return is_pcqm_ ? value : static_cast<float>(value); };
  const auto get_range = [&](int first, int last, int axis) {
    Values values;
    for (int i = first; i < last; ++i) values.push_back(to_vector(points_[indices_[i]])[axis]);
    return std::ranges::minmax(values);
  };
  const auto get_spread = [&](int axis) {
    return narrow(get_range(begin, end, axis).max - get_range(begin, end, axis).min);
  };
  int axis = 0;
  double max_spread = -1;
  for (int candidate = 0; candidate < 3; ++candidate) {
    if (high[candidate] - low[candidate] <= (1 - 1e-5) * std::ranges::max(high - low)) continue;
    // nanoflann 1.1.7 measures the axis selected so far.
    const double spread = get_spread(is_pcqm_ ? axis : candidate);
    if (spread > max_spread) std::tie(axis, max_spread) = std::pair{candidate, spread};
  }
  const auto range = get_range(begin, end, axis);
  const double split = std::clamp(narrow((low[axis] + high[axis]) / 2), range.min, range.max);
  const auto partition = [&](int left, const auto& belongs_left) {
    const auto get_coordinate = [&](int i) { return to_vector(points_[indices_[i]])[axis]; };
    for (int right = end - 1;; std::swap(indices_[left], indices_[right])) {
      while (left <= right && belongs_left(get_coordinate(left))) ++left;
      while (left <= right && !belongs_left(get_coordinate(right))) --right;
      if (left > right) return left;
    }
  };
  const int less_end = partition(begin, [&](double v) { return v < split; });
  const int equal_end = partition(less_end, [&](double v) { return v <= split; });
  const int middle = std::clamp(begin + (end - begin) / 2, less_end, equal_end);
  Vec3d left_high = high, right_low = low;
  left_high[axis] = right_low[axis] = split;
  const Node node{begin,
                  end,
                  axis,
                  get_range(begin, middle, axis).max,
                  get_range(middle, end, axis).min,
                  build_node(begin, middle, low, left_high),
                  build_node(middle, end, right_low, high)};
  nodes_[id] = node;
  return id;
}

void ReferenceTree::append_visit_order(int node, const Point& query,
                                       std::vector<int>& order) const {
  const auto& [begin, end, axis, left_max, right_min, left, right] = nodes_[node];
  if (left < 0) return order.append_range(std::span(indices_).subspan(begin, end - begin));
  const double q = to_vector(query)[axis];
  const bool is_left_first = (q - left_max) + (q - right_min) < 0;
  append_visit_order(is_left_first ? left : right, query, order);
  append_visit_order(is_left_first ? right : left, query, order);
}

std::vector<int> ReferenceTree::find_nearest(const Point& query, std::size_t count) const {
  std::vector<int> order;
  append_visit_order(0, query, order);
  return sort_by_distance(order, points_, query, count);
}

PredictorValues compute_expected_pcqm(const Cloud& reference, const Cloud& distorted, double ratio,
                                      double radius_factor, int k) {
  Vector3d low = Vector3d::Constant(INFINITY), high = Vector3d::Zero();
  for (const Point& p : reference.points)
    low = low.cwiseMin(to_vector(p)), high = high.cwiseMax(to_vector(p));
  const double extent = (low.cwiseAbs() + high).maxCoeff();
  const double radius = radius_factor * ratio * extent;
  const ReferenceTree tree(distorted.points, true);
  std::vector<Vector3d> projections;
  std::vector<std::array<double, 4>> values;  // KA, KB, LA, LB.
  for (const Point& q : reference.points) {
    const std::vector<int> nearest = tree.find_nearest(q, k);
    std::vector<Vector3d> offsets;
    for (const int j : nearest) offsets.emplace_back(to_vector(distorted.points[j]) - to_vector(q));
    const ReferenceFit fit(offsets, false);
    projections.emplace_back(to_vector(q) + (std::abs(fit.f) <= offsets[0].norm()
                                                 ? Vector3d(fit.f * fit.axes.col(2))
                                                 : offsets[0]));
    const auto compute_curvature = [&](const Cloud& cloud) {
      const ReferenceFit s(list_offsets_within(cloud.points, q, ratio * extent), false);
      return extent * std::abs((1 + s.d * s.d) * s.b + (1 + s.e * s.e) * s.a - s.c * s.d * s.e) /
             std::pow(s.get_normal_length(), 3);
    };
    values.push_back({compute_curvature(reference), compute_curvature(distorted),
                      compute_lab2000hl_lightness(q.colour),
                      compute_lab2000hl_lightness(distorted.points[nearest[0]].colour)});
  }
  PredictorValues means;
  for (std::size_t i = 0; i < values.size(); ++i) {
    Values wa, wb, ka, kb, la, lb;
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double t =
          get_squared_distance(reference.points[i], reference.points[j]) / (radius * radius);
      if (t >= 1) continue;
      wa.push_back(std::exp(-2 * t));
      wb.push_back(
          std::exp(-2 * (projections[i] - projections[j]).squaredNorm() / (radius * radius)));
      for (int v = 0; Values* list : {&ka, &kb, &la, &lb}) list->push_back(values[j][v++]);
    }
    const auto get_deviation = [](const Values& v, const Values& w) {
      return std::sqrt(compute_covariance(v, v, w));
    };
    const auto compare = [](double a, double b) { return std::abs(a - b) / (std::max(a, b) + 1); };
    const double ska = get_deviation(ka, wa), skb = get_deviation(kb, wb),
                 sla = get_deviation(la, wa), slb = get_deviation(lb, wb);
    const double shift = 0.002 * std::pow(compute_mean(la, wa) - compute_mean(lb, wb), 2);
    const double u = std::sqrt(compute_variance(la) * compute_variance(lb));
    const std::array samples{
        compare(compute_mean(ka, wa), compute_mean(kb, wb)),
        compare(ska, skb),
        std::min(1.0, std::abs(ska * skb - compute_covariance(ka, kb, wa)) / (ska * skb + 1)),
        shift / (shift + 1),
        std::pow(sla - slb, 2) / (sla * sla + slb * slb + 0.1),
        (u - compute_covariance(la, lb, Values(la.size(), 1))) / (u + 0.1)};
    for (int f = 0; f < 6; ++f) means["f" + std::to_string(f + 1)] += samples[f] / values.size();
  }
  means["pcqm"] = 0.0057 * means["f3"] + 0.9771 * means["f4"] + 0.0172 * means["f6"];
  return means;
}

PredictorValues compute_expected_pointssim(const Cloud& reference, const Cloud& distorted,
                                           double ratio, int k) {
  Eigen::AlignedBox3d box;
  for (const Point& p : reference.points) box.extend(to_vector(p));
  const double radius = ratio * box.sizes().maxCoeff();
  const std::array clouds{SsimCloud(reference, radius, k), SsimCloud(distorted, radius, k)};
  PredictorValues result;
  for (const int side : {0, 1}) {
    const SsimCloud &from = clouds[side], &to = clouds[1 - side];
    std::map<std::string, Values> samples;
    for (std::size_t i = 0; i < from.normals.size(); ++i) {
      const int j = find_nearest_by_index(to.cloud.points, from.cloud.points[i], 1)[0];
      const double similarity = compute_normal_similarity(from.normals[i], to.normals[j]);
      samples["mean_similarity"].push_back(similarity);
      samples["mean_squared_similarity"].push_back(similarity * similarity);
      for (int f = 0; const char* name : {"geometry", "normal", "curvature", "luminance"}) {
        const double a = from.features[i][f], b = to.features[j][f];
        samples[name].push_back(1 - std::abs(a - b) / (std::max(a, b) + 0x1p-52));
        ++f;
      }
    }
    for (auto& [name, values] : samples) {
      std::erase_if(values, [](double value) { return std::isnan(value); });
      result[name] = std::min(side == 0 ? 1 : result[name], compute_mean(values));
    }
  }
  return result;
}

PredictorValues compute_expected_point_to_distribution(const Cloud& reference,
                                                       const Cloud& distorted, double unit, int k) {
  const SortedCloud a = sort_and_merge(reference, "average"),
                    b = sort_and_merge(distorted, "average");
  const auto [geometry_ab, luminance_ab] = measure_distribution_distances(a, b, unit, k);
  const auto [geometry_ba, luminance_ba] = measure_distribution_distances(b, a, unit, k);
  return {{"geometry", std::max(geometry_ab, geometry_ba)},
          {"luminance", std::max(luminance_ab, luminance_ba)},
          {"joint", std::max(geometry_ab + luminance_ab, geometry_ba + luminance_ba) / 2}};
}

PredictorValues compute_expected_pc_error(const Cloud& reference, const Cloud& distorted,
                                          const Parameters& options) {
  const SortedCloud a = sort_and_merge(reference, options.at("duplicates")),
                    b = sort_and_merge(distorted, options.at("duplicates"));
  const ReferenceTree tree_a(a.points, false), tree_b(b.points, false);
  const std::size_t max_ties = options.at("average_normals") == "true" ? 30 : 1;
  std::vector<Vector3d> normals_a, normals_b;
  std::vector<std::vector<int>> sources(b.points.size());
  for (int i = 0; i < std::ssize(a.points); ++i) {
    normals_a.emplace_back(a.normals[i].x, a.normals[i].y, a.normals[i].z);
    for (const int y : find_pc_error_ties(tree_b, b, a.points[i], 0, max_ties))
      sources[y].push_back(i);
  }
  for (std::size_t y = 0; y < sources.size(); ++y) {
    if (sources[y].empty()) sources[y] = find_pc_error_ties(tree_a, a, b.points[y], 0, max_ties);
    Vector3d& normal = normals_b.emplace_back(Vector3d::Zero());
    for (const int i : sources[y]) normal += normals_a[i] / sources[y].size();
  }
  PredictorValues values;
  add_directed_errors(a, b, normals_b, options, "_ab", values);
  add_directed_errors(b, a, normals_a, options, "_ba", values);
  return values;
}

}  // namespace pcqa::test
