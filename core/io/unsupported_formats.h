#pragma once

#include "core/io/stream/byte_reader.h"

namespace pcqa::io {

// Throws InputError, with the format's name and a way to convert it, if the stream starts like a
// known format that has no reader. Consumes nothing.
void reject_unsupported_format(ByteReader& reader);

// Likewise for a tar archive. Its signature lies beyond the end of a short header, so call this
// only after detection has failed.
void reject_tar_archive(ByteReader& reader);

}  // namespace pcqa::io
