#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/io/scalar_type.h"

namespace pcqa::io {

inline constexpr std::string_view kDracoMagic = "DRACO";

// The k-d tree's stack grows by the square of this. Gaussian splats have 59.
inline constexpr std::size_t kMaxDracoComponents = 128;

constexpr std::uint16_t make_draco_version(int major, int minor) { return major << 8 | minor; }

struct DracoAttribute {
  std::uint8_t semantic;  // A draco::GeometryAttribute::Type.
  ScalarType type;
  std::uint8_t components;
};

// What a Draco file declares before its compressed data. libdraco allocates and loops by these
// counts without a limit, so they are read and checked before it sees them.
struct DracoHeader {
  static constexpr std::size_t kFixedHeaderBytes = 11;
  static constexpr std::size_t kFlagsOffset = 9;

  std::uint16_t version = 0;
  std::size_t geometry_offset = 0;    // Where the metadata, which follow the fixed header, end.
  std::size_t declaration_bytes = 0;  // From there to the compressed data.
  bool is_kd_tree = false;            // Else the method is the sequential one.
  std::uint32_t points = 0;
  std::vector<DracoAttribute> attributes;
  std::size_t components = 0;  // Of all the attributes together.
};

// `start` is the start of the file. Accepts point clouds in bitstreams 1.0 to 2.3.
DracoHeader read_draco_header(std::string_view start);

}  // namespace pcqa::io
