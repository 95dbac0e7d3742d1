#include "core/error_map/colour_scale.h"

#include <algorithm>
#include <array>
#include <vector>

#include "core/error_map/image.h"

namespace pcqa::error_map {
namespace {

// The table is fine enough that no channel skips a level.
std::vector<Colour> build_colour_table() {
  constexpr int kStepsBetweenStops = 256;
  // Luminance increases monotonically, so the order survives greyscale print and colour blindness.
  constexpr std::array<Colour, 5> kStops{{{58, 70, 110, 0},
                                          {128, 66, 150, 0},
                                          {216, 70, 96, 0},
                                          {250, 150, 50, 0},
                                          {255, 244, 150, 0}}};
  std::vector<Colour> colours;
  for (std::size_t stop = 1; stop < kStops.size(); ++stop) {
    for (int step = 0; step < kStepsBetweenStops; ++step) {
      const float fraction = static_cast<float>(step) / kStepsBetweenStops;
      colours.push_back(blend_colours(kStops[stop - 1], kStops[stop], fraction));
    }
  }
  colours.push_back(kStops.back());
  return colours;
}

}  // namespace

Colour get_scale_colour(double level) {
  static const auto colours = build_colour_table();
  return colours[static_cast<int>(std::clamp(level, 0.0, 1.0) * (colours.size() - 1))];
}

}  // namespace pcqa::error_map
