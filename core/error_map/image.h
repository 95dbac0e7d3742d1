#pragma once

#include <array>
#include <cstdint>

#include "core/base/large_array.h"
#include "core/cloud/cloud.h"

namespace pcqa::error_map {

// Rounds a `level` between 0 and 255. Much faster than std::lround.
inline std::uint8_t round_to_byte(float level) {
  const float biased = level + 0.5F;
  return static_cast<std::uint8_t>(biased);
}

// Interpolates linearly: `fraction` 0 gives `from`, and 1 gives `to`.
inline Colour blend_colours(Colour from, Colour to, float fraction) {
  const auto blend_channel = [&](float a, float b) {
    return round_to_byte(a + (b - a) * fraction);
  };
  return {blend_channel(from.r, to.r), blend_channel(from.g, to.g), blend_channel(from.b, to.b), 0};
}

// In pixels from the top left corner.
struct Rectangle {
  int x, y, width, height;
};

class Image {
 public:
  Image(int width, int height, Colour colour);

  int width() const { return width_; }
  int height() const { return height_; }

  Colour get_pixel(int x, int y) const {
    const auto [r, g, b] = pixels_[y * width_ + x];
    return {r, g, b, 0};
  }
  void set_pixel(int x, int y, Colour colour) {
    pixels_[y * width_ + x] = {colour.r, colour.g, colour.b};
  }

  void fill_rectangle(const Rectangle& area, Colour colour);

  // The red, green and blue of each pixel of row `y`.
  const std::uint8_t* get_row_bytes(int y) const {
    return reinterpret_cast<const std::uint8_t*>(&pixels_[y * width_]);
  }

 private:
  int width_, height_;
  LargeArray<std::array<std::uint8_t, 3>> pixels_;
};

}  // namespace pcqa::error_map
