#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/point_vector.h"
#include "core/geometry/aabb.h"

namespace pcqa {

inline constexpr std::array<float Point::*, 3> kAxes = {&Point::x, &Point::y, &Point::z};

// A vectorised Aabbf::extend, for many points.
class BoundsAccumulator {
 public:
  void extend(const Point& point) {
    const PointVector v = to_point_vector(point);
    min_ = elementwise_min(min_, v);
    max_ = elementwise_max(max_, v);
  }
  // If the elements are read by index instead, GCC 16 keeps `max_` in memory throughout the loop.
  Aabbf get_bounds() const {
    Aabbf bounds;
    std::memcpy(&bounds.min, &min_, sizeof bounds.min);
    std::memcpy(&bounds.max, &max_, sizeof bounds.max);
    return bounds;
  }

 private:
  PointVector min_ = PointVector() + Aabbf::kInfinity;
  PointVector max_ = -min_;
};

// The bounds of `get_point(item)` over `items`. Long inputs use the pool.
template <typename T, typename GetPoint>
Aabbf compute_bounds(std::span<const T> items, const GetPoint& get_point, const Workers& workers) {
  constexpr std::size_t kStep = 1UZ << 16;
  const auto compute_part = [&](std::span<const T> part) {
    BoundsAccumulator bounds;
    for (const T& item : part) bounds.extend(get_point(item));
    return bounds.get_bounds();
  };
  if (items.size() <= kStep) return compute_part(items);
  std::vector<Aabbf> parts(items.size() / kStep + 1);
  workers.for_each_range(items.size(), kStep, [&](std::size_t begin, std::size_t end) {
    parts[begin / kStep] = compute_part(items.subspan(begin, end - begin));
  });
  Aabbf all;
  for (const Aabbf& part : parts) all.extend(part);
  return all;
}

}  // namespace pcqa
