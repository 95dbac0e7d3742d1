#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/cloud/robust_extent.h"

// Registration and the integrity checks share one grid over the reference, with voxels of side 1.
namespace pcqa::registration {

constexpr int kGridBits = 21;
constexpr float kMaxGridCoordinate = (1 << (kGridBits - 1)) - 1;

// The position of `point` under `to_grid`, clamped to the grid's bounds.
[[gnu::always_inline]] inline Vec3f to_grid_position(const Point& point,
                                                     const ScaleTranslation& to_grid) {
  const auto transform_axis = [&](double coordinate, double offset) {
    const auto position = static_cast<float>(coordinate * to_grid.scale + offset);
    return std::abs(position) < kMaxGridCoordinate ? position
                                                   : std::copysign(kMaxGridCoordinate, position);
  };
  return {transform_axis(point.x, to_grid.offset[0]), transform_axis(point.y, to_grid.offset[1]),
          transform_axis(point.z, to_grid.offset[2])};
}

using VoxelKey = std::uint64_t;

inline VoxelKey get_voxel_key(const Vec3f& position) {
  const auto quantise_axis = [&](int axis) {
    return static_cast<std::int64_t>(double{position[axis]} + kMaxGridCoordinate);
  };
  return quantise_axis(0) << (2 * kGridBits) | quantise_axis(1) << kGridBits | quantise_axis(2);
}

// A hash map that assigns indices to at most 16,384 voxels, in insertion order.
class VoxelIndexMap {
 public:
  static constexpr std::uint16_t kNotFound = UINT16_MAX;

  // The load factor is at most 1/4, so a lookup rarely probes a second slot.
  explicit VoxelIndexMap(std::size_t max_voxel_count)
      : slots_(std::bit_ceil(4 * max_voxel_count), kNotFound) {}

  std::size_t size() const { return keys_.size(); }
  std::uint16_t find(VoxelKey key) const { return slots_[find_slot(key)]; }

  [[gnu::always_inline]] std::uint16_t find_or_insert(VoxelKey key) {
    std::uint16_t& index = slots_[find_slot(key)];
    if (index == kNotFound) {
      index = keys_.size();
      keys_.push_back(key);
    }
    return index;
  }

 private:
  std::size_t find_slot(VoxelKey key) const {
    constexpr std::uint64_t kGoldenMultiplier = 0x9E3779B97F4A7C15;
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = (key * kGoldenMultiplier >> 48) & mask;
    while (slots_[slot] != kNotFound && keys_[slots_[slot]] != key) slot = (slot + 1) & mask;
    return slot;
  }

  std::vector<std::uint16_t> slots_;
  std::vector<VoxelKey> keys_;
};

}  // namespace pcqa::registration
