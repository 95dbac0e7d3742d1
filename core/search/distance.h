#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"

namespace pcqa {

// CUDA code includes this header, so it is limited to constexpr C++20.

// Every search sums in this order, so all searches round identically and find the same ties.
template <typename T>
constexpr T squared_length(T x, T y, T z) {
  return x * x + y * y + z * z;
}

constexpr float squared_distance(const Point& a, const Point& b) {
  return squared_length(a.x - b.x, a.y - b.y, a.z - b.z);
}

// Rounding is monotonic, so this is never more than the distance between two points in the boxes.
constexpr float squared_distance(const Aabbf& a, const Aabbf& b) {
  const auto get_gap = [&](float Vec3f::* axis) {
    return std::max(std::max(a.min.*axis - b.max.*axis, b.min.*axis - a.max.*axis), 0.0F);
  };
  return squared_length(get_gap(&Vec3f::x), get_gap(&Vec3f::y), get_gap(&Vec3f::z));
}

constexpr double precise_squared_distance(const Point& a, const Point& b) {
  return squared_length(double{a.x} - b.x, double{a.y} - b.y, double{a.z} - b.z);
}

constexpr double precise_squared_distance(const Point& point, const Aabbf& box) {
  const Point nearest{std::clamp(point.x, box.min.x, box.max.x),
                      std::clamp(point.y, box.min.y, box.max.y),
                      std::clamp(point.z, box.min.z, box.max.z),
                      {}};
  return precise_squared_distance(point, nearest);
}

// Sorts in neighbour order: by squared distance, then by rank.
using NeighbourKey = std::uint64_t;

constexpr NeighbourKey make_neighbour_key(float squared, std::uint32_t rank) {
  return NeighbourKey{std::bit_cast<std::uint32_t>(squared)} << 32 | rank;
}
constexpr float get_squared_distance(NeighbourKey key) {
  return std::bit_cast<float>(static_cast<std::uint32_t>(key >> 32));
}
constexpr std::uint32_t get_rank(NeighbourKey key) { return static_cast<std::uint32_t>(key); }

}  // namespace pcqa
