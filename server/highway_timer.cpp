// Highway 1.0 measures its timer's resolution in a static initializer, for its own benchmarks. That
// takes 4 ms at every start of a private server. This definition preempts the shared library's.

#include <hwy/nanobenchmark.h>

#include <cstdint>

std::uint64_t hwy::platform::TimerResolution() { return 1; }
