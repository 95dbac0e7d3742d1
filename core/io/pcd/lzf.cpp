#include "core/io/pcd/lzf.h"

#include <algorithm>
#include <cstddef>

namespace pcqa::io {

bool decompress_lzf(std::span<const char> packed, std::span<char> unpacked,
                    const Workers& workers) {
  constexpr std::size_t kRunsBetweenPolls = 1UZ << 14;
  std::size_t read = 0, written = 0;
  const auto next_byte = [&]() -> std::size_t {
    return static_cast<unsigned char>(packed[read++]);
  };
  for (std::size_t run = 0; read < packed.size(); ++run) {
    if (run % kRunsBetweenPolls == 0) workers.check_cancelled();
    // A run starts with 3 bits of length, which are 0 for literal bytes, and 5 more bits.
    const std::size_t start = next_byte(), high = start >> 5, low = start & 31;
    if (high == 0) {
      const std::size_t length = low + 1;
      if (length > packed.size() - read || length > unpacked.size() - written) return false;
      std::copy_n(&packed[read], length, &unpacked[written]);
      read += length;
      written += length;
    } else {
      const bool is_long = high == 7;
      if (packed.size() - read < (is_long ? 2 : 1)) return false;
      const std::size_t end = written + 2 + high + (is_long ? next_byte() : 0);
      const std::size_t distance = (low << 8 | next_byte()) + 1;
      if (distance > written || end > unpacked.size()) return false;
      // The copy may overlap its source, which then repeats.
      for (; written < end; ++written) unpacked[written] = unpacked[written - distance];
    }
  }
  return written == unpacked.size();
}

}  // namespace pcqa::io
