// PSNR's per-point formulas, which the CPU and CUDA share. C++20.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "core/cloud/cloud.h"
#include "core/cloud/luma.h"

namespace pcqa::psnr {

// The channels of the colour MSEs and PSNRs.
enum class MseSpace { kYcbcr, kRgb, kYcgco };

using Rgb = Vec3<int>;
using Indices = std::span<const std::uint32_t>;

constexpr Rgb get_channels(Colour colour) { return {colour.r, colour.g, colour.b}; }

// `sum` / `count`, rounded to nearest with halves up.
template <typename Integer>
constexpr Rgb divide_rounded(const Vec3<Integer>& sum, Integer count) {
  const auto divide = [&](Integer channel) {
    return static_cast<int>((2 * channel + count) / (2 * count));
  };
  return {divide(sum.x), divide(sum.y), divide(sum.z)};
}

constexpr Rgb compute_mean_colour(Indices ties, const Point* target) {
  Rgb sum = get_channels(target[ties.front()].colour);
  if (ties.size() == 1) return sum;
  for (const std::uint32_t tie : ties.subspan(1)) sum = sum + get_channels(target[tie].colour);
  return divide_rounded(sum, static_cast<int>(ties.size()));
}

// YCgCo-R, in pc_error's channel order: Y, Co, Cg.
constexpr Vec3<int> convert_to_ycgco(const Rgb& rgb) {
  const int co = rgb.x - rgb.z;
  const int base = rgb.z + (co >> 1);
  const int cg = rgb.y - base;
  return {base + (cg >> 1), co, cg};
}

// In 8-bit levels.
constexpr Vec3d compute_colour_error(const Rgb& a, const Rgb& b, MseSpace space) {
  if (space == MseSpace::kYcgco)
    return vec3_cast<double>(convert_to_ycgco(a) - convert_to_ycgco(b));
  const Vec3d error = vec3_cast<double>(a - b);
  if (space == MseSpace::kRgb) return error;
  // BT.709. Its offsets cancel in a difference.
  return {compute_luma(error), dot(Vec3d{-0.1146, -0.3854, 0.5}, error),
          dot(Vec3d{0.5, -0.4542, -0.0458}, error)};
}

constexpr Vec3d compute_displacement(const Point& point, const Point& match) {
  return vec3_cast<double>(get_position(point)) - vec3_cast<double>(get_position(match));
}

// The sums and maxima of squared errors over some points of one cloud. `ties` are the indices in
// `target` of a point's nearest.
struct ErrorSums {
  double distance = 0;  // Not squared.
  double d1 = 0;
  double d2 = 0;
  double max_d1 = 0;
  double max_d2 = 0;
  Vec3d colour{};  // In the MseSpace.
  Rgb max_rgb{};
  double reflectance = 0;
  double max_reflectance = 0;

  // Returns the distance.
  constexpr double add_point_to_point(const Point& point, const Point& nearest) {
    const double error = squared_length(compute_displacement(point, nearest));
    const double length = std::sqrt(error);
    distance += length;
    d1 += error;
    max_d1 = std::max(max_d1, error);
    return length;
  }

  template <typename GetNormal>
  constexpr void add_point_to_plane(const Point& point, Indices ties, const Point* target,
                                    const GetNormal& get_normal) {
    double sum = 0;
    for (const std::uint32_t tie : ties) {
      const double projection =
          dot(compute_displacement(point, target[tie]), vec3_cast<double>(get_normal(tie)));
      sum += projection * projection;
    }
    const double error = sum / static_cast<int>(ties.size());
    d2 += error;
    max_d2 = std::max(max_d2, error);
  }

  constexpr void add_colour(const Rgb& source, const Rgb& match, MseSpace space) {
    colour = colour + square_components(compute_colour_error(source, match, space));
    max_rgb = get_componentwise_max(max_rgb, square_components(source - match));
  }

  constexpr void add_reflectance(double source, double match) {
    const double error = (source - match) * (source - match);
    reflectance += error;
    max_reflectance = std::max(max_reflectance, error);
  }

  constexpr void add(const ErrorSums& other) {
    distance += other.distance;
    d1 += other.d1;
    d2 += other.d2;
    max_d1 = std::max(max_d1, other.max_d1);
    max_d2 = std::max(max_d2, other.max_d2);
    colour = colour + other.colour;
    max_rgb = get_componentwise_max(max_rgb, other.max_rgb);
    reflectance += other.reflectance;
    max_reflectance = std::max(max_reflectance, other.max_reflectance);
  }

 private:
  template <typename T>
  static constexpr Vec3<T> square_components(const Vec3<T>& v) {
    return {v.x * v.x, v.y * v.y, v.z * v.z};
  }
  static constexpr Rgb get_componentwise_max(const Rgb& a, const Rgb& b) {
    return {std::max(a.x, b.x), std::max(a.y, b.y), std::max(a.z, b.z)};
  }
};

// The normals that a distorted point receives from the reference points that it is nearest to.
struct ReceivedNormals {
  Vec3d sum;
  // From its own nearest reference point. Estimates are flipped to agree with it, and it is the
  // result if no normal is received.
  Normal nearest_normal;
  std::uint32_t count;

  constexpr void add(const Normal& normal, bool is_estimate) {
    const double sign = 1 - 2 * static_cast<int>(is_estimate && dot(normal, nearest_normal) < 0);
    sum = sum + sign * vec3_cast<double>(normal);
    ++count;
  }

  constexpr Vec3d get_mean() const {
    return count > 0 ? (1.0 / count) * sum : vec3_cast<double>(nearest_normal);
  }
};

// The zero-based index of the 95th percentile among `count` sorted values, by the nearest-rank
// rule.
constexpr std::uint64_t get_p95_index(std::uint64_t count) { return (95 * count + 99) / 100 - 1; }

// The errors from one cloud to the other.
struct DirectedErrors {
  ErrorSums sums;
  std::uint64_t point_count = 0;
  float p95_distance = 0;
};

struct Comparison {
  DirectedErrors over_reference;
  DirectedErrors over_distorted;
  std::uint64_t estimated_normal_count = 0;
};

}  // namespace pcqa::psnr
