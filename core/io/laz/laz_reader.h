#pragma once

#include <memory>

#include "core/io/format_reader.h"
#include "core/io/las/las_header.h"

namespace pcqa::io {

// The stream is at the compressed point data, which are held in memory: the table that locates
// their chunks, and so allows parallel decompression, comes after them.
std::unique_ptr<FormatReader> open_laz_reader(const ReaderContext& context, LasHeader header);

}  // namespace pcqa::io
