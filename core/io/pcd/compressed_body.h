#pragma once

#include <memory>

#include "core/io/format_reader.h"
#include "core/io/records/record_layout.h"

namespace pcqa::io {

// Reads a binary_compressed body: one LZF block in column-major order, which is held in memory.
std::unique_ptr<FormatReader> open_compressed_body(const ReaderContext& context,
                                                   RecordLayout layout);

}  // namespace pcqa::io
