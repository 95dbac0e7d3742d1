#pragma once

#include <draco/core/decoder_buffer.h>

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/base/workers.h"

namespace pcqa::io {

struct DracoTreeShape {
  unsigned compression_level;
  std::uint32_t value_bits;
  std::uint32_t point_count;
  std::size_t component_count;
};

// Decodes the four bit streams of Draco's k-d tree into `rows`, `component_count` integers for each
// point. It gives the rows of libdraco's DynamicIntegerPointsKdTreeDecoder, which is slower because
// it copies heap vectors at each node. Throws InputError if the data are damaged.
void decode_draco_integer_tree(draco::DecoderBuffer& buffer, const DracoTreeShape& shape,
                               std::span<std::uint32_t> rows, const Workers& workers);

}  // namespace pcqa::io
