#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/base/finding.h"
#include "core/base/large_array.h"
#include "core/geometry/vec3.h"

namespace pcqa {

struct Colour {
  std::uint8_t r, g, b;
  std::uint8_t padding;  // 0 in every decoded cloud.

  bool operator==(const Colour&) const = default;
};

// 16 bytes, so that one vector load fetches a whole point.
struct Point {
  float x, y, z;
  Colour colour;  // All zero in a cloud without colour.

  bool operator==(const Point&) const = default;
};

constexpr Vec3f get_position(const Point& point) { return {point.x, point.y, point.z}; }

using Normal = Vec3f;

// A point's coordinates in its file are its stored coordinates plus the origin.
using Origin = Vec3d;

// How a file stored its colours, before they were converted to 8 bits.
struct ColourEncoding {
  bool is_floating_point = false;
  int type_bits = 8;        // The width of the stored type.
  double full_scale = 255;  // The stored value of full intensity: 1, 255, 1023, 4095 or 65535.

  bool operator==(const ColourEncoding&) const = default;
};

// Points with finite coordinates, in the order of their file.
struct Cloud {
  LargeArray<Point> points;
  LargeArray<Normal> normals;  // One for each point, or none.
  bool has_colour = false;
  Origin origin{};
  std::uint64_t dropped = 0;  // Points left out for a NaN or infinite coordinate.
  ColourEncoding colour_encoding{};
  LargeArray<float> reflectance{};  // In the file's own units. One for each point, or none.
  bool has_integer_reflectance = false;
  double reflectance_peak = 0;      // The default peak of its PSNR.
  std::vector<Finding> findings{};  // From decoding.
  std::string no_score_reason{};    // Set if no perceptual score applies, as for Gaussian splats.
};

}  // namespace pcqa
