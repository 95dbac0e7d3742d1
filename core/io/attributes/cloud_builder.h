#pragma once

#include "core/base/workers.h"
#include "core/io/decode.h"
#include "core/io/format_reader.h"
#include "core/io/memory_announcer.h"

namespace pcqa::io {

// Binds the properties of `reader`, announces the memory, and builds a cloud from its rows. These
// steps are the same for every format.
DecodedFile build_cloud(FormatReader& reader, const DecodeOptions& options,
                        MemoryAnnouncer& announcer, const Workers& workers);

}  // namespace pcqa::io
