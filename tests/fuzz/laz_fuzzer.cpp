#include "tests/fuzz/check_decoding.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return pcqa::fuzz::check_decoding(data, size, {"LASF"});
}

// LASzip 3.4.3 leaks 72 bytes for each chunk of point formats 6 to 10, in
// LASreadItemCompressed_POINT14_v3::init. The library is named because that needs no symbolizer.
extern "C" const char* __lsan_default_suppressions() { return "leak:liblaszip"; }
