#include "core/engine/cloud_statistics.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "core/cloud/rank_lookup.h"

namespace pcqa {

std::optional<Vec3d> compute_mean_rgb(const Cloud& cloud, const Workers& workers) {
  if (!cloud.has_colour || cloud.points.empty()) return std::nullopt;
  constexpr std::size_t kStep = 1UZ << 17;  // A step's sums fit in 32 bits.
  std::vector<Vec3<std::uint32_t>> parts(cloud.points.size() / kStep + 1);
  workers.for_each_range(cloud.points.size(), kStep, [&](std::size_t begin, std::size_t end) {
    Vec3<std::uint32_t> sum{};
    for (const Point& point : std::span(cloud.points).subspan(begin, end - begin)) {
      sum = sum + Vec3<std::uint32_t>{point.colour.r, point.colour.g, point.colour.b};
    }
    parts[begin / kStep] = sum;
  });
  Vec3d sum{};
  for (const auto& part : parts) sum = sum + vec3_cast<double>(part);
  const auto count = static_cast<double>(cloud.points.size());
  return Vec3d{sum.x / count, sum.y / count, sum.z / count};
}

std::optional<double> compute_mean_reflectance(const Cloud& cloud, const Workers& workers) {
  const std::span<const float> values = cloud.reflectance;
  if (values.empty()) return std::nullopt;
  constexpr std::size_t kStep = 1UZ << 17;
  std::vector<double> parts(values.size() / kStep + 1);
  workers.for_each_range(values.size(), kStep, [&](std::size_t begin, std::size_t end) {
    const auto part = values.subspan(begin, end - begin);
    parts[begin / kStep] = std::transform_reduce(part.begin(), part.end(), 0.0, std::plus(),
                                                 [](float value) { return double{value}; });
  });
  return std::ranges::fold_left(parts, 0.0, std::plus()) / static_cast<double>(values.size());
}

CloudCounts count_input(const Cloud& cloud) {
  CloudCounts counts{.points = cloud.points.size(), .dropped = cloud.dropped};
  if (counts.points > 0) counts.last_point = get_file_position(cloud, counts.points - 1);
  return counts;
}

}  // namespace pcqa
