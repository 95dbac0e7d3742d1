#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace pcqa::pcqm {

// The two scalar functions of the conversion from sRGB to LAB2000HL, as lookup tables.
class ColourTables {
 public:
  static const ColourTables& get_instance();

  float linearize_srgb(std::uint8_t level) const { return linear_[level]; }

  // LAB2000HL's lightness, given CIELAB's in [0, 100].
  float convert_lightness(float cielab_lightness) const {
    const float position = cielab_lightness * kStepsPerUnit;
    const int index = std::clamp(static_cast<int>(position), 0, kStepCount - 1);
    return lightness_[index] + (position - index) * (lightness_[index + 1] - lightness_[index]);
  }

 private:
  static constexpr int kStepsPerUnit = 20;
  static constexpr int kStepCount = 100 * kStepsPerUnit;

  ColourTables();

  std::array<float, 256> linear_;
  std::array<float, kStepCount + 1> lightness_;
};

}  // namespace pcqa::pcqm
