#pragma once

#include <array>
#include <cstddef>

#include "core/cloud/cloud.h"

namespace pcqa::test {

// Geometry that takes a search or a formula off its usual path.
inline constexpr std::array kDegenerateShapes = {
    "voxel shell",  "voxel solid", "scaled voxels", "float volume",  "flat plane",
    "tilted plane", "line",        "outliers",      "dense cluster", "far away",
    "very far",     "tiny",        "underflowing",  "overflowing"};

// About `count` points of random colour, some of which may coincide.
Cloud make_degenerate_cloud(std::size_t shape, std::size_t count, unsigned seed);

}  // namespace pcqa::test
