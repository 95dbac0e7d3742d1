#pragma once

#include <memory>

#include "core/io/format_reader.h"

namespace pcqa::io {

// Detects the format of the uncompressed stream and reads its header. Throws InputError.
std::unique_ptr<FormatReader> open_format_reader(const ReaderContext& context);

}  // namespace pcqa::io
