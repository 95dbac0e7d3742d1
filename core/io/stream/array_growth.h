#pragma once

#include <cstddef>
#include <cstdint>

#include "core/base/large_array.h"

namespace pcqa::io {

// A declared size is untrusted, so arrays grow with the data, through the sizes declared / 32^k.
// Growth copies 1/31 of a valid file, and maps at most about 32 times the size received.
inline constexpr std::size_t kGrowthFactor = 32;

// Resizes `array` to at least `required` and at most `declared` elements.
template <typename T>
void grow_array(LargeArray<T>& array, std::size_t required, std::size_t declared) {
  if (required <= array.size()) return;
  std::size_t size = declared;
  while (size / kGrowthFactor >= required) size /= kGrowthFactor;
  array.reserve(size);
  array.resize(size);
}

// The size that an array had before it last grew to hold `required` of at most `declared` elements.
constexpr std::uint64_t get_previous_capacity(std::uint64_t required, std::uint64_t declared) {
  while (declared > 0 && declared >= required) declared /= kGrowthFactor;
  return declared;
}

// Upper bound of the memory of arrays while they grow to a total of `bytes`.
constexpr std::uint64_t estimate_growth_peak_bytes(std::uint64_t bytes) {
  return bytes + bytes / kGrowthFactor;
}

}  // namespace pcqa::io
