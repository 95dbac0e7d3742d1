#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "core/io/byte_source.h"
#include "core/io/stream/byte_reader.h"

namespace pcqa::io {

// The contents of a compressed file. Throws InputError where it is damaged or truncated.
class Decompressor : public ByteSource {
 public:
  virtual std::string_view get_name() const = 0;

  // Upper bound of its memory. Valid after the first call of next().
  virtual std::uint64_t estimate_memory_bytes() const = 0;
};

// Returns null unless the stream starts with the magic number of gzip or zstd.
std::unique_ptr<Decompressor> open_decompressor(ByteReader& compressed);

}  // namespace pcqa::io
