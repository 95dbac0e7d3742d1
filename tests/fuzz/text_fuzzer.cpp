#include "tests/fuzz/check_decoding.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return pcqa::fuzz::check_decoding(data, size, {""});
}
