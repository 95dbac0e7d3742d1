#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>

#include "core/cloud/cloud.h"
#include "core/io/attributes/binding.h"
#include "core/io/attributes/block_kernels.h"
#include "core/io/row_sink.h"

namespace pcqa::io {

// The fast path for binary rows with contiguous little-endian floating-point x, y and z. Converts
// them, and 8-bit colour, to points in one pass without a RowBlock. Wider colour is left black.
struct InterleavedRows {
  // Returns nullopt if `columns` has another layout.
  static std::optional<InterleavedRows> from_columns(const BinaryColumns& columns,
                                                     ColourStorage colour);

  // Rounds the rows from `row` on into `points`. It reads into the next row, which must exist.
  NarrowedBlock narrow_rows(std::size_t row, std::span<Point> points) const;

  StridedScalars x;
  std::array<const char*, 3> channels;
  std::ptrdiff_t channel_stride;
};

}  // namespace pcqa::io
