#pragma once

#include <memory>

#include "core/io/format_reader.h"

namespace pcqa::io {

bool has_text_signature(ByteReader& reader);
std::unique_ptr<FormatReader> open_text_reader(const ReaderContext& context);

}  // namespace pcqa::io
