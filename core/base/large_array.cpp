#include "core/base/large_array.h"

#include "core/base/page_pool.h"

namespace pcqa {
namespace {

constexpr std::size_t kMinMappedBytes = 1UZ << 19;
constexpr std::align_val_t kCacheLine{64};

}  // namespace

void* allocate_large(std::size_t bytes) {
  if (bytes < kMinMappedBytes) return ::operator new(bytes, kCacheLine);
  return PagePool::get_global().map_array(bytes).data();
}

void free_large(void* memory, std::size_t bytes) noexcept {
  if (bytes < kMinMappedBytes) {
    ::operator delete(memory, kCacheLine);
  } else {
    PagePool::get_global().unmap_array({static_cast<std::byte*>(memory), bytes});
  }
}

}  // namespace pcqa
