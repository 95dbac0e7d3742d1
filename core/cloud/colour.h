#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/cloud/cloud.h"
#include "core/cloud/luma.h"

namespace pcqa {

// Converts packed RGB to packed YCbCr as the PointPCA metrics define it: rounded and clamped.
// BT.709 has 0.0458 for their coefficient 0.0468, but all published values use the latter.
[[gnu::always_inline]] constexpr std::uint32_t to_ycbcr(std::uint32_t packed) {
  constexpr int kScale = kLumaScale;  // Makes the arithmetic exact.
  const int r = packed & 0xFF, g = packed >> 8 & 0xFF, b = packed >> 16 & 0xFF;
  const auto compute_channel = [&](int red, int green, int blue, int offset) {
    const std::uint32_t scaled = red * r + green * g + blue * b + offset * kScale + kScale / 2;
    return std::min(scaled / kScale, 255U);
  };
  return compute_channel(kRedLuma, kGreenLuma, kBlueLuma, 0) |
         compute_channel(-1146, -3854, 5000, 128) << 8 |
         compute_channel(5000, -4542, -468, 128) << 16;
}

constexpr Colour to_ycbcr(Colour rgb) {
  return std::bit_cast<Colour>(to_ycbcr(std::bit_cast<std::uint32_t>(rgb)));
}

// Two or more input points at one position.
struct DuplicateGroup {
  std::uint32_t rank;  // Of the merged point.
  std::uint32_t point_count;
  Colour floored_colour;  // The mean colour, rounded down.
};

// The mean of `count` colours whose channels add up to `sum`, rounded down.
constexpr Colour compute_floored_mean_colour(const Vec3<std::uint64_t>& sum, std::uint64_t count) {
  return {static_cast<std::uint8_t>(sum.x / count), static_cast<std::uint8_t>(sum.y / count),
          static_cast<std::uint8_t>(sum.z / count), 0};
}

// The same, rounded to nearest with halves up.
constexpr Colour compute_rounded_mean_colour(const Vec3<std::uint64_t>& sum, std::uint64_t count) {
  const std::uint64_t half = count / 2;
  return compute_floored_mean_colour({sum.x + half, sum.y + half, sum.z + half}, count);
}

}  // namespace pcqa
