#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/base/workers.h"
#include "core/cloud/deduplicate.h"

namespace pcqa {

// The points in one cube of a grid: a run of `ranks`.
struct GridCell {
  std::span<const std::uint32_t> ranks;
  Vec3d centre;
};

// Groups the cloud's ranks into cells of at most `max_points`, with finer grids where it is dense.
// `ranks` and `scratch` have one element per point; the cells refer to `ranks`.
std::vector<GridCell> split_into_cells(const MergedCloud& cloud, std::size_t max_points,
                                       std::span<std::uint32_t> ranks,
                                       std::span<std::uint32_t> scratch, const Workers& workers);

}  // namespace pcqa
