#pragma once

#include <bit>
#include <cstddef>
#include <optional>

#include "core/io/decode.h"
#include "core/io/scalar_type.h"

namespace pcqa {

using io::ScalarType;

// A matrix in memory, with one row for each point. Strides are in bytes and may be negative or
// zero. Elements need no alignment.
struct ArrayView {
  const void* data = nullptr;  // The element in row 0 and column 0.
  ScalarType type = io::kFloat32;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;
  std::endian byte_order = std::endian::native;
};

// `reflectance` has one column, and the other arrays three.
struct CloudArrays {
  std::size_t point_count = 0;
  ArrayView positions{};
  std::optional<ArrayView> colours{};
  std::optional<ArrayView> normals{};  // Read only with DecodeOptions::keep_normals.
  std::optional<ArrayView> reflectance{};
};

// Returns the cloud that decode_cloud gives for a binary file with the same values and types.
// Throws InputError or LimitError.
Cloud make_cloud(const CloudArrays& arrays, const DecodeOptions& options, const Workers& workers);

}  // namespace pcqa
