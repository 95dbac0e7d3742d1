#pragma once

#include <span>

#include "core/base/workers.h"
#include "core/cloud/bounds.h"
#include "core/cloud/cloud.h"

namespace pcqa {

// Stable sort by (x, y, z). `bounds` must be the bounding box of `points`.
void sort_by_position(std::span<Point> points, const Aabbf& bounds, const Workers& workers);

}  // namespace pcqa
