#pragma once

#include <memory>

#include "core/io/format_reader.h"

namespace pcqa::io {

bool has_ply_signature(ByteReader& reader);
std::unique_ptr<FormatReader> open_ply_reader(const ReaderContext& context);

}  // namespace pcqa::io
