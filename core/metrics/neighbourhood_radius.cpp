#include "core/metrics/neighbourhood_radius.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/base/error.h"
#include "core/metrics/parameters.h"

namespace pcqa {
namespace {

// Counts whole leaves, so it is an upper bound.
std::uint64_t count_points_near(const Tree& tree, const Node& node, const Point& query,
                                double radius) {
  if (precise_squared_distance(query, node.box) > radius * radius) return 0;
  // A node much smaller than the sphere changes the count little.
  if (node.is_leaf() || node.box.get_longest_extent() < radius / 16) return node.size();
  const auto children = tree.children(node);
  return count_points_near(tree, children[0], query, radius) +
         count_points_near(tree, children[1], query, radius);
}

}  // namespace

double parse_radius_ratio(const Parameters& parameters) {
  return parse_real_parameter(parameters, "radius_ratio", 0.0001, 1);
}

double compute_support_radius(const InlierExtent& reference, double ratio) {
  const double radius = ratio * reference.bounds.get_longest_extent();
  return reference.has_integer_coordinates ? std::max(std::round(radius), 1.0) : radius;
}

void check_neighbourhood_size(const CloudIndex& cloud, const CloudIndex& queries, double radius,
                              std::string_view advice) {
  constexpr std::size_t kSampleCount = 64;
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < kSampleCount; ++i) {
    const Point& query =
        queries.points()[(2 * i + 1) * queries.points().size() / (2 * kSampleCount)];
    total += count_points_near(cloud.tree(), cloud.tree().root(), query, radius);
  }
  if (total / kSampleCount <= kMaxMeanNeighbours) return;
  throw LimitError(
      fmt::format("a neighbourhood of radius {:.6g} holds about {} points, and the limit is {}; {}",
                  radius, total / kSampleCount, kMaxMeanNeighbours, advice));
}

}  // namespace pcqa
