#pragma once

#include "core/cloud/cloud.h"

namespace pcqa::error_map {

// Maps `level` to slate at 0, through red, to pale yellow at 1.
Colour get_scale_colour(double level);

}  // namespace pcqa::error_map
