#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/cloud/cloud.h"
#include "core/geometry/aabb.h"

namespace pcqa {

// The finest grid of cubes over a box whose cell count suits a given number of points.
struct CellGrid {
  CellGrid(const Aabbf& box, std::size_t point_count);

  std::size_t get_cell_count() const;
  Vec3d get_cell_centre(std::size_t cell_index) const;

  // Writes the cell index of `points[rank]` for each of `ranks`.
  void compute_cell_indices(const Point* points, std::span<const std::uint32_t> ranks,
                            std::uint32_t* cell_indices) const;

  Vec3d origin;
  double scale;  // Cells per unit of length.
  Vec3<int> shape{};
};

}  // namespace pcqa
