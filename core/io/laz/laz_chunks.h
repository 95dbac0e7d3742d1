#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/base/workers.h"
#include "core/io/las/las_header.h"
#include "core/io/laz/laszip_decoder.h"

namespace pcqa::io {

// The validated contents of LASzip's variable-length record.
struct LazParameters {
  static constexpr std::uint32_t kVariableChunkSize = UINT32_MAX;

  LazCompressor compressor;
  std::uint32_t points_per_chunk;
};

// Throws InputError unless the record describes the header's point format.
LazParameters parse_laz_parameters(const LasHeader& header);

// Points that can be decompressed independently of all others.
struct LazChunk {
  std::string_view bytes;
  std::uint64_t first_row;
  std::uint32_t rows;
  bool has_exact_end;  // Whether its last point must end at the end of `bytes`.
};

// Splits `data`, which start with the first chunk, into chunks that are safe to pass to LASzip.
std::vector<LazChunk> find_laz_chunks(const LasHeader& header, const LazParameters& parameters,
                                      std::string_view data,
                                      std::optional<std::uint64_t> table_offset,
                                      const Workers& workers);

}  // namespace pcqa::io
