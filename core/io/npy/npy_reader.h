#pragma once

#include <memory>

#include "core/io/format_reader.h"

namespace pcqa::io {

bool has_npy_signature(ByteReader& reader);
std::unique_ptr<FormatReader> open_npy_reader(const ReaderContext& context);

}  // namespace pcqa::io
