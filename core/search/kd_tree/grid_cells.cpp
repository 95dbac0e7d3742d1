#include "core/search/kd_tree/grid_cells.h"

#include <algorithm>
#include <numeric>

#include "core/base/counting_sort.h"
#include "core/search/kd_tree/cell_grid.h"

namespace pcqa {
namespace {

struct CellSplitter {
  const Point* points;
  std::size_t max_points;
  const Workers& workers;

  // Moves `input` to `ranks`, and then uses it as scratch.
  std::vector<GridCell> split_range(std::span<std::uint32_t> input, std::span<std::uint32_t> ranks,
                                    const Aabbf& bounds) const {
    const CellGrid grid(bounds, input.size());
    const auto compute_buckets = [&](std::span<const std::uint32_t> part, std::uint32_t* buckets) {
      grid.compute_cell_indices(points, part, buckets);
    };
    const std::size_t cell_count = grid.get_cell_count();
    const auto starts =
        counting_sort<std::uint32_t>(input, ranks, cell_count, compute_buckets, workers);

    std::vector<GridCell> cells;
    std::vector<std::size_t> overfull;
    for (std::size_t i = 0; i < cell_count; ++i) {
      const auto members = ranks.subspan(starts[i], starts[i + 1] - starts[i]);
      if (members.size() > max_points) {
        overfull.push_back(i);
      } else if (!members.empty()) {
        cells.push_back({members, grid.get_cell_centre(i)});
      }
    }

    std::vector<std::vector<GridCell>> subcells(overfull.size());
    const auto get_size = [&](std::size_t i) {
      return starts[overfull[i] + 1] - starts[overfull[i]];
    };
    workers.for_each_by_size(overfull.size(), get_size, [&](std::size_t i) {
      const std::size_t begin = starts[overfull[i]];
      subcells[i] =
          split_overfull_cell(ranks.subspan(begin, get_size(i)), input.subspan(begin, get_size(i)));
    });
    for (const auto& part : subcells) cells.append_range(part);
    return cells;
  }

  std::vector<GridCell> split_overfull_cell(std::span<std::uint32_t> ranks,
                                            std::span<std::uint32_t> scratch) const {
    std::ranges::copy(ranks, scratch.begin());
    const auto get_point = [&](std::uint32_t rank) { return points[rank]; };
    return split_range(scratch, ranks, compute_bounds<std::uint32_t>(scratch, get_point, workers));
  }
};

}  // namespace

std::vector<GridCell> split_into_cells(const MergedCloud& cloud, std::size_t max_points,
                                       std::span<std::uint32_t> ranks,
                                       std::span<std::uint32_t> scratch, const Workers& workers) {
  if (ranks.size() <= max_points) {
    std::ranges::iota(ranks, 0);
    return {{ranks, {}}};
  }
  workers.for_each_range(scratch.size(), 1 << 19, [&](std::size_t begin, std::size_t end) {
    std::iota(&scratch[begin], scratch.data() + end, static_cast<std::uint32_t>(begin));
  });
  return CellSplitter{cloud.points.data(), max_points, workers}.split_range(scratch, ranks,
                                                                            cloud.bounds);
}

}  // namespace pcqa
