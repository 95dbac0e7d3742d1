#pragma once

#include <cstddef>
#include <span>

#include "core/base/workers.h"

namespace pcqa::io {

// Takes the page faults of an array in parallel, ahead of the one thread that decodes into it. They
// would otherwise be most of that thread's time.
class PagePopulator {
 public:
  explicit PagePopulator(const Workers& workers) : workers_(workers) {}

  // Call before the first `required_bytes` of `array` are written. A declared size is untrusted, so
  // this commits at most 16 times that memory.
  void populate_ahead(std::span<std::byte> array, std::size_t required_bytes);

 private:
  const Workers& workers_;
  const std::byte* array_ = nullptr;
  std::size_t populated_bytes_ = 0;
};

}  // namespace pcqa::io
