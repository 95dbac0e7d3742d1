#include "server/process/resources.h"

#include <malloc.h>
#include <sys/resource.h>

namespace pcqa::server {

void configure_heap(int worker_threads) {
  // Each arena keeps several MiB of free memory, and short-lived threads rotate through all arenas.
  // With too few, workers share an arena, and so cache lines between their small allocations.
  mallopt(M_ARENA_MAX, 2 * worker_threads);
  // Left alone, these two climb to 32 and 64 MiB. Below them, network buffers are reused without
  // page faults.
  mallopt(M_MMAP_THRESHOLD, 2 << 20);
  mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

void raise_file_descriptor_limit() {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
}

void trim_heap() { malloc_trim(0); }

}  // namespace pcqa::server
