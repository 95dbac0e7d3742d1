#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/base/finding.h"
#include "core/base/workers.h"
#include "core/geometry/vec3.h"
#include "core/io/decode.h"
#include "core/io/memory_announcer.h"
#include "core/io/row_sink.h"
#include "core/io/stream/byte_reader.h"

namespace pcqa::io {

// Maps stored int32 coordinates to positions: stored * scale + offset.
struct CoordinateScaling {
  Vec3d scale;
  Vec3d offset;
};

// How a format's rows are to be interpreted, beyond the types of their properties.
struct FormatTraits {
  bool is_text = false;
  bool declares_types = true;
  bool declares_row_count = true;
  bool is_zero_colour_absent = false;  // A colour that is zero for every point means no colour.
  std::optional<CoordinateScaling> scaling{};
};

// The reader of one file, positioned after its header.
class FormatReader {
 public:
  virtual ~FormatReader() = default;

  virtual std::string get_description() const = 0;
  virtual FormatTraits get_traits() const { return {}; }

  // An estimate unless FormatTraits::declares_row_count is set.
  virtual std::uint64_t get_row_count() const = 0;

  // The caller binds the properties to columns before read_rows.
  virtual std::span<Property> get_properties() = 0;

  // The reader's own memory, excluding the sink's. A reader that then needs more announces it.
  virtual std::uint64_t estimate_memory_bytes() const { return 0; }

  virtual void read_rows(RowSink& sink, const Workers& workers) = 0;

  // What the reader ignored. Valid after read_rows.
  virtual std::vector<Finding> get_findings() const { return {}; }
};

// What a FormatReader is opened with. The referenced objects outlive the reader.
struct ReaderContext {
  ByteReader& reader;
  const DecodeOptions& options;
  const Workers& workers;
  MemoryAnnouncer& announcer;
};

// Throws LimitError if a header of `bytes` bytes is over the limit.
void check_header_size(std::uint64_t bytes, const InputLimits& limits);

// Throws LimitError if the points, at `row_bytes` each, are over the limits.
void check_declared_size(std::uint64_t points, std::uint64_t row_bytes, const InputLimits& limits);

// Estimates the rows of a file that declares no count from its first `sample_bytes` bytes, which
// contain `sample_rows` rows. `is_whole_file` is true if the file ends there.
std::uint64_t estimate_row_count(std::uint64_t sample_rows, std::uint64_t sample_bytes,
                                 bool is_whole_file, const DecodeOptions& options);

}  // namespace pcqa::io
