#include "core/search/kd_tree/cell_grid.h"

#include <algorithm>
#include <array>

#include "core/base/counting_sort.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/search/kd_tree/cell_grid.cpp"
#include <hwy/foreach_target.h>

#include "core/search/kd_tree/quantize-inl.h"

HWY_BEFORE_NAMESPACE();
namespace pcqa::HWY_NAMESPACE {

void compute_grid_indices(const CellGrid grid, const Point* points,
                          std::span<const std::uint32_t> ranks, std::uint32_t* cell_indices) {
  const auto compute_vector = [&](const std::uint32_t* lane_ranks, std::uint32_t* out) HWY_ATTR {
    const PointLanes p = load_records([&](std::size_t lane) { return &points[lane_ranks[lane]]; });
    const VecU32 x = quantize_coordinates(p.x, grid.origin.x, grid.scale);
    const VecU32 y = quantize_coordinates(p.y, grid.origin.y, grid.scale);
    const VecU32 z = quantize_coordinates(p.z, grid.origin.z, grid.scale);
    const VecU32 index =
        (x * hn::Set(kU32Tag, grid.shape.y) + y) * hn::Set(kU32Tag, grid.shape.z) + z;
    hn::StoreU(index, kU32Tag, out);
  };
  std::size_t i = 0;
  for (; i + kLanes <= ranks.size(); i += kLanes) compute_vector(&ranks[i], &cell_indices[i]);

  std::array<std::uint32_t, kLanes> last_ranks{};
  std::array<std::uint32_t, kLanes> last_indices;
  std::ranges::copy(ranks.subspan(i), last_ranks.begin());
  compute_vector(last_ranks.data(), last_indices.data());
  std::copy_n(last_indices.begin(), ranks.size() - i, cell_indices + i);
}

}  // namespace pcqa::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa {
namespace {

std::size_t count_cells(const Vec3<int>& shape) {
  return static_cast<std::size_t>(shape.x) * shape.y * shape.z;
}

}  // namespace

HWY_EXPORT(compute_grid_indices);

CellGrid::CellGrid(const Aabbf& box, std::size_t point_count)
    : origin(vec3_cast<double>(box.min)), scale(1.5 / box.get_longest_extent()) {
  constexpr double kRefinement = 1.25;
  const std::size_t max_cells = std::min(point_count / 24, kMaxBucketCount);
  const auto get_shape = [&](double cells_per_unit) {
    const auto compute_component = [&](std::size_t axis) {
      return static_cast<int>(box.get_extent(axis) * cells_per_unit) + 1;
    };
    return Vec3<int>{compute_component(0), compute_component(1), compute_component(2)};
  };
  while (count_cells(get_shape(scale * kRefinement)) <= max_cells) scale *= kRefinement;
  shape = get_shape(scale);
}

std::size_t CellGrid::get_cell_count() const { return count_cells(shape); }

Vec3d CellGrid::get_cell_centre(std::size_t cell_index) const {
  const auto index = static_cast<int>(cell_index);
  const auto compute_component = [&](int axis, int cell) {
    return origin[axis] + (cell + 0.5) / scale;
  };
  return {compute_component(0, index / shape.z / shape.y),
          compute_component(1, index / shape.z % shape.y), compute_component(2, index % shape.z)};
}

void CellGrid::compute_cell_indices(const Point* points, std::span<const std::uint32_t> ranks,
                                    std::uint32_t* cell_indices) const {
  HWY_DYNAMIC_DISPATCH(compute_grid_indices)(*this, points, ranks, cell_indices);
}

}  // namespace pcqa
#endif
