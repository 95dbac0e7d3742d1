#include "core/io/stream/page_populator.h"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "core/base/large_array.h"

namespace pcqa::io {

void PagePopulator::populate_ahead(std::span<std::byte> array, std::size_t required_bytes) {
  constexpr std::size_t kLookAheadFactor = 16;
  if (std::exchange(array_, array.data()) != array.data()) populated_bytes_ = 0;
  if (required_bytes <= populated_bytes_) return;
  const std::size_t first_page = populated_bytes_ / kHugePageBytes;
  const std::size_t end_page =
      std::min(array.size(), kLookAheadFactor * required_bytes) / kHugePageBytes;
  if (end_page < first_page + 2) return;
  workers_.for_each(end_page - first_page, [&](std::size_t i) {
    // If it fails, the first write takes the fault.
    madvise(&array[(first_page + i) * kHugePageBytes], kHugePageBytes, MADV_POPULATE_WRITE);
  });
  populated_bytes_ = end_page * kHugePageBytes;
}

}  // namespace pcqa::io
