#pragma once

#include <vector>

#include "tests/synthetic/materials.h"
#include "tests/synthetic/point_math.h"

namespace pcqa::synthetic {

// A solid turned about the line from `start` to `end`, in metres.
struct Part {
  Vec3f start, end;
  std::vector<float> radii;  // Evenly spaced along the line. Both ends are rounded off.
  Material material;
  float depth = 1;     // Front to back, as a fraction of the width.
  float rounding = 0;  // The fraction of the length that each rounded end takes; 0 for a ball's.
  float folds = 0;     // The depth of lengthwise folds at `start`, as a fraction of the radius.
};

// The overlapping parts of a figure. `phase` runs through 2 pi in one cycle of its movement.
std::vector<Part> make_parts(unsigned variant, float phase);

constexpr unsigned kShapeCount = 4;

}  // namespace pcqa::synthetic
