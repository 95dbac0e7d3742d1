#pragma once

#include <string>
#include <string_view>

#include "core/search/cloud_index.h"

namespace pcqa {

struct ColourSpace {
  std::string_view name;
  Vec3f (*convert_rgb)(Colour);
  bool is_8_bit;
};

// `name` is case-insensitive. Throws InputError, listing the valid names, for an unknown one.
const ColourSpace& get_colour_space(const std::string& name);

// The colour of each point in tree order, followed by kMaxLanes zeros. The channels are stored in
// x, y and z, so that the routines for positions apply to them.
LargeArray<Point> convert_colours(const CloudIndex& cloud, const ColourSpace& space,
                                  const Workers& workers);

}  // namespace pcqa
