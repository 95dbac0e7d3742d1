#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "core/geometry/vec3.h"

namespace pcqa {

// An axis-aligned bounding box. A default-constructed one is empty.
template <typename T>
struct Aabb {
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();

  Vec3<T> min{kInfinity, kInfinity, kInfinity};
  Vec3<T> max{-kInfinity, -kInfinity, -kInfinity};

  void extend(const Aabb& other) {
    min = {std::min(min.x, other.min.x), std::min(min.y, other.min.y),
           std::min(min.z, other.min.z)};
    max = {std::max(max.x, other.max.x), std::max(max.y, other.max.y),
           std::max(max.z, other.max.z)};
  }
  // `point` is any type with the members x, y and z.
  template <typename Position>
    requires requires(Position position) { position.x; }
  void extend(const Position& point) {
    extend(Aabb{{point.x, point.y, point.z}, {point.x, point.y, point.z}});
  }

  // Computed in double, where the difference of two floats cannot overflow.
  double get_extent(std::size_t axis) const { return double{max[axis]} - min[axis]; }
  T get_centre(std::size_t axis) const { return static_cast<T>(min[axis] + get_extent(axis) / 2); }

  std::size_t get_longest_axis() const {
    // Without branches, which the k-d tree's builder would mispredict.
    const double x = get_extent(0), y = get_extent(1), z = get_extent(2);
    const bool is_z = z > std::max(x, y);
    return 2 * std::size_t{is_z} + std::size_t{y > x} * std::size_t{!is_z};
  }
  double get_longest_extent() const { return get_extent(get_longest_axis()); }
};

using Aabbf = Aabb<float>;
using Aabbd = Aabb<double>;

}  // namespace pcqa
