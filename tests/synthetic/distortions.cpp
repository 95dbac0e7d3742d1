#include "tests/synthetic/distortions.h"

#include <algorithm>
#include <numbers>
#include <random>
#include <span>
#include <tuple>

#include "core/geometry/aabb.h"
#include "tests/synthetic/point_math.h"

namespace pcqa::synthetic {
namespace {

Aabbf compute_box(std::span<const Point> points) {
  Aabbf box;
  for (const Point& point : points) box.extend(point);
  return box;
}

template <typename Function>
Cloud map_positions(Cloud cloud, Function function) {
  for (Point& point : cloud.points)
    point = make_point(function(get_position(point)), get_rgb(point));
  return cloud;
}

template <typename Function>
Cloud map_colours(Cloud cloud, Function function) {
  for (Point& point : cloud.points)
    point = make_point(get_position(point), function(get_rgb(point)));
  return cloud;
}

auto make_noise_function(float sigma, unsigned seed) {
  return [=, random = std::mt19937(seed),
          normal = std::normal_distribution<float>()](Vec3f value) mutable {
    return value + Vec3f{normal(random), normal(random), normal(random)} * sigma;
  };
}

Vec3f compute_mean_rgb(std::span<const Point> points) {
  std::array<std::uint64_t, 3> sum{};
  for (const Point& p : points)
    sum = {sum[0] + p.colour.r, sum[1] + p.colour.g, sum[2] + p.colour.b};
  return Vec3f{float(sum[0]), float(sum[1]), float(sum[2])} * (1 / float(points.size()));
}

// Rounds brightness and two colour differences to multiples of `step`.
Vec3f quantise_rgb(Vec3f rgb, float step) {
  constexpr std::array<Vec3f, 3> kAxes{
      {{1, 1, 1}, {1.2247F, 0, -1.2247F}, {-0.7071F, 1.4142F, -0.7071F}}};
  Vec3f result{};
  for (const Vec3f axis : kAxes)
    result = result + axis * (step * std::round(dot(rgb, axis) / 3 / step));
  return result;
}

// Halves the points in space, codes the difference between the halves' colours, and goes on in
// each half. `decoded` is what a decoder knows of the points' mean colour.
void encode_colours(std::span<Point> points, Vec3f decoded, float step) {
  const Aabbf box = compute_box(points);
  const Vec3f size = box.max - box.min;
  const float longest = std::max({size.x, size.y, size.z});
  const Vec3f axis = longest == size.x   ? Vec3f{1, 0, 0}
                     : longest == size.y ? Vec3f{0, 1, 0}
                                         : Vec3f{0, 0, 1};
  const float middle = dot(box.min, axis) + longest / 2;
  const std::span<Point> high = std::ranges::partition(
      points, [&](const Point& point) { return dot(get_position(point), axis) < middle; });
  const std::span<Point> low = points.first(points.size() - high.size());
  if (low.empty() || high.empty()) {
    for (Point& point : points) point = make_point(get_position(point), decoded);
    return;
  }
  const float low_fraction = float(low.size()) / float(points.size());
  const float gain = std::sqrt(low_fraction * float(high.size()));
  const Vec3f difference =
      quantise_rgb(compute_mean_rgb(high) - compute_mean_rgb(low), step / gain);
  encode_colours(low, decoded - difference * (1 - low_fraction), step);
  encode_colours(high, decoded + difference * low_fraction, step);
}

// One voxel, or about the distance between the points of a scan.
float estimate_spacing(const Cloud& cloud) {
  const bool voxels = std::ranges::all_of(
      cloud.points, [](const Point& point) { return point.x == std::floor(point.x); });
  return voxels ? 1 : get_longest_extent(cloud) / std::sqrt(float(cloud.points.size()));
}

}  // namespace

Cloud compress(Cloud cloud, unsigned level) {
  if (level == 0) return cloud;
  // The steps of the six rates at which MPEG tests G-PCC on dense clouds.
  constexpr std::array<float, kMaxDistortionLevel> kGeometrySteps{16 / 15.F, 8 / 7.F, 4 / 3.F,
                                                                  2,         4,       8};
  constexpr std::array<float, kMaxDistortionLevel> kColourSteps{8, 16, 32, 64, 128, 228};
  const float step = kGeometrySteps.at(level - 1) * estimate_spacing(cloud);
  return quantise_colour(quantise_geometry(std::move(cloud), step), kColourSteps.at(level - 1));
}

Cloud quantise_geometry(Cloud cloud, float step) {
  cloud = map_positions(std::move(cloud), [&](Vec3f p) {
    return Vec3f{std::round(p.x / step), std::round(p.y / step), std::round(p.z / step)} * step;
  });
  const auto get_key = [](const Point& point) { return std::tie(point.x, point.y, point.z); };
  auto& points = cloud.points;
  std::ranges::sort(points, {}, get_key);
  std::size_t kept = 0;
  for (auto first = points.begin(); first != points.end();) {
    const auto last = std::find_if(
        first, points.end(), [&](const Point& point) { return get_key(point) != get_key(*first); });
    points[kept++] = make_point(get_position(*first), compute_mean_rgb({first, last}));
    first = last;
  }
  points.resize(kept);
  return cloud;
}

Cloud quantise_colour(Cloud cloud, float step) {
  encode_colours(cloud.points, compute_mean_rgb(cloud.points), step);
  return cloud;
}

Cloud add_geometry_noise(Cloud cloud, float sigma, unsigned seed) {
  return map_positions(std::move(cloud), make_noise_function(sigma, seed));
}

Cloud add_colour_noise(Cloud cloud, float sigma, unsigned seed) {
  return map_colours(std::move(cloud), make_noise_function(sigma, seed));
}

Cloud keep_random(Cloud cloud, double fraction, unsigned seed) {
  std::mt19937 random(seed);
  std::bernoulli_distribution keep(fraction);
  std::erase_if(cloud.points, [&](const Point& /*point*/) { return !keep(random); });
  return cloud;
}

Cloud remove_top(Cloud cloud, double fraction) {
  auto& points = cloud.points;
  const auto cut = points.end() - std::ptrdiff_t(fraction * double(points.size()));
  std::nth_element(points.begin(), cut, points.end(),
                   [](const Point& a, const Point& b) { return a.y < b.y; });
  points.erase(cut, points.end());
  return cloud;
}

Cloud add_outliers(Cloud cloud, std::size_t count, unsigned seed) {
  const Aabbf box = compute_box(cloud.points);
  std::mt19937 random(seed);
  std::uniform_real_distribution<float> uniform;
  const auto sample_box = [&](Vec3f size) {
    return Vec3f{size.x * uniform(random), size.y * uniform(random), size.z * uniform(random)};
  };
  for (std::size_t i = 0; i < count; ++i) {
    const Vec3f position = box.min + sample_box(box.max - box.min);
    cloud.points.push_back(make_point(position, sample_box({255, 255, 255})));
  }
  return cloud;
}

Cloud set_colour_black(Cloud cloud) {
  return map_colours(std::move(cloud), [](Vec3f /*rgb*/) { return Vec3f{}; });
}

Cloud convert_to_greyscale(Cloud cloud) {
  return map_colours(std::move(cloud), [](Vec3f rgb) {
    return Vec3f{1, 1, 1} * dot(rgb, {0.2126F, 0.7152F, 0.0722F});
  });
}

Cloud permute_channels(Cloud cloud, std::array<int, 3> sources) {
  return map_colours(std::move(cloud), [&](Vec3f rgb) {
    const std::array old{rgb.x, rgb.y, rgb.z};
    return Vec3f{old.at(sources[0]), old.at(sources[1]), old.at(sources[2])};
  });
}

Cloud transform(Cloud cloud, double scale, Vec3d offset) {
  return map_positions(std::move(cloud), [&](Vec3f p) {
    return Vec3f{float(p.x * scale + offset[0]), float(p.y * scale + offset[1]),
                 float(p.z * scale + offset[2])};
  });
}

Cloud rotate(Cloud cloud, Vec3f axis, float degrees) {
  const Vec3f pivot = normalize(axis);
  const float angle = degrees * std::numbers::pi_v<float> / 180;
  return map_positions(std::move(cloud), [&](Vec3f p) {
    const Vec3f on_axis = pivot * dot(pivot, p);
    return on_axis + (p - on_axis) * std::cos(angle) + cross(pivot, p) * std::sin(angle);
  });
}

float get_longest_extent(const Cloud& cloud) {
  return static_cast<float>(compute_box(cloud.points).get_longest_extent());
}

}  // namespace pcqa::synthetic
