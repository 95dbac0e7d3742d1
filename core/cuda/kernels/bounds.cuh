// Bounding boxes that many threads extend with integer atomics.
#pragma once

#include <bit>
#include <cstdint>

#include "core/cuda/kernels/warp.cuh"

namespace pcqa::gpu {

inline constexpr std::uint32_t kSignBit = 0x8000'0000;

// The results have the order of the floats. Adding 0 turns -0 into 0.
constexpr std::uint32_t encode_ordered(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value + 0.0F);
  return (bits & kSignBit) != 0 ? ~bits : bits | kSignBit;
}

constexpr float decode_ordered(std::uint32_t code) {
  return std::bit_cast<float>((code & kSignBit) != 0 ? code & ~kSignBit : ~code);
}

// The minimum corner and the complement of the maximum corner, so that all six words only decrease.
struct AtomicBounds {
  static constexpr std::uint8_t kEmptyByte = 0xFF;

  std::uint32_t words[6];

  constexpr Vec3f get_min() const {
    return {decode_ordered(words[0]), decode_ordered(words[1]), decode_ordered(words[2])};
  }
  constexpr Vec3f get_max() const {
    return {decode_ordered(~words[3]), decode_ordered(~words[4]), decode_ordered(~words[5])};
  }
};

// Extends `boxes[index]`. All lanes must call it.
__device__ inline void extend_bounds(AtomicBounds* boxes, std::uint32_t index, const Point& point) {
  const std::uint32_t x = encode_ordered(point.x);
  const std::uint32_t y = encode_ordered(point.y);
  const std::uint32_t z = encode_ordered(point.z);
  const std::uint32_t words[6] = {x, y, z, ~x, ~y, ~z};
  const bool is_uniform = __ballot_sync(kAllLanes, index != __shfl_sync(kAllLanes, index, 0)) == 0;
#pragma unroll
  for (int i = 0; i < 6; ++i) {
    const std::uint32_t word = is_uniform ? __reduce_min_sync(kAllLanes, words[i]) : words[i];
    // A stale value only causes a redundant atomic.
    if ((!is_uniform || get_lane() == 0) && word < boxes[index].words[i]) {
      atomicMin(&boxes[index].words[i], word);
    }
  }
}

}  // namespace pcqa::gpu
