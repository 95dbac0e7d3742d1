#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/io/format_reader.h"

namespace pcqa::io {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

struct NpyHeader {
  // The fields of a structured array, or else one unnamed property for the element type.
  std::vector<Property> fields;
  bool is_structured = false;
  bool is_fortran_order = false;
  std::vector<std::uint64_t> shape;
};

// Consumes the header of format version 1, 2 or 3. Throws InputError or LimitError.
NpyHeader read_npy_header(ByteReader& reader, const InputLimits& limits);

}  // namespace pcqa::io
