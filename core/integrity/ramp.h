#pragma once

#include <algorithm>

namespace pcqa::integrity {

// 0 up to `tolerance`, and rising linearly to 1 at twice that. Every threshold of the rules is such
// a ramp, so the score is continuous in the distortion.
inline double ramp(double value, double tolerance) {
  return std::clamp(value / tolerance - 1, 0.0, 1.0);
}

}  // namespace pcqa::integrity
