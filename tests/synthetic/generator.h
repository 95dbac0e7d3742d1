#pragma once

#include <cstddef>

#include "core/cloud/cloud.h"

// The project's own clouds, for examples, tests, benchmarks and training. Equal arguments always
// give equal clouds.
namespace pcqa::synthetic {

struct GeneratorOptions {
  // Exact for floats, and within a few percent for voxels.
  std::size_t points = 100'000;
  // 0 a dancer, 1 a hiker, 2 a teapot, 3 toadstools. Higher ones repeat these in other colours.
  unsigned variant = 0;
  // The movement repeats after 60 frames.
  unsigned frame = 0;
  // A closed surface with integer coordinates from 0, or else a scan in metres.
  bool voxels = true;
};

// A textured object of distinct points, with y up and its front towards +z.
Cloud generate_cloud(const GeneratorOptions& options = {});

}  // namespace pcqa::synthetic
