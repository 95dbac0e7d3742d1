#pragma once

#include <span>

#include "core/base/workers.h"

namespace pcqa::io {

// False unless `packed` fills `unpacked` exactly. liblzf does the same, but cannot be interrupted,
// and a block may hold gigabytes.
bool decompress_lzf(std::span<const char> packed, std::span<char> unpacked, const Workers& workers);

}  // namespace pcqa::io
