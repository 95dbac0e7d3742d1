#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "core/cloud/cloud.h"
#include "core/io/attributes/position_converter.h"
#include "core/io/row_sink.h"

// Operations on the columns of a RowBlock that several attribute converters share.

namespace pcqa::io {

// Copies `column_count` columns of `block`, from `first_column` on, to the colour columns of
// `output`. Unless `points` is null, the rows of dropped points become zero.
inline void copy_colour_columns(const RowBlock& block, Column first_column, int column_count,
                                const Point* points, RowBlock& output) {
  output.first_row = block.first_row;
  output.rows = block.rows;
  for (int i = 0; i < column_count; ++i) {
    auto& values = output.columns[kRed + i];
    std::copy_n(block.columns[first_column + i].begin(), block.rows, values.begin());
    for (std::size_t row = 0; points != nullptr && row < block.rows; ++row) {
      if (is_dropped(points[row])) values[row] = 0;
    }
  }
}

// Reads one row of the three `channels` for each of `points`, from `row` on, into the colour
// columns of consecutive blocks. Calls `store(block, first_point)` for each.
template <typename Store>
void for_each_colour_block(const StridedScalars* channels, std::size_t row, std::size_t first_row,
                           std::span<Point> points, const Store& store) {
  RowBlock block;
  for (std::size_t done = 0; done < points.size(); done += block.rows) {
    block.first_row = first_row + done;
    block.rows = std::min(RowBlock::kMaxRows, points.size() - done);
    for (int i = 0; i < 3; ++i)
      channels[i].read(row + done, std::span(block.columns[kRed + i]).first(block.rows));
    store(block, &points[done]);
  }
}

// Stores three columns, from `first_column` on, at the block's rows of `normals`.
inline void store_normals(const RowBlock& block, Column first_column, std::span<Normal> normals) {
  const auto* const axes = &block.columns[first_column];
  for (std::size_t row = 0; row < block.rows; ++row) {
    normals[block.first_row + row] =
        vec3_cast<float>(Vec3d{axes[0][row], axes[1][row], axes[2][row]});
  }
}

}  // namespace pcqa::io
