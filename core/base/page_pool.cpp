#include "core/base/page_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>
#include <ranges>
#include <utility>

#include "core/base/large_array.h"

namespace pcqa {
namespace {

constexpr std::size_t kPageBytes = 4096;

constexpr std::size_t round_up(std::size_t value, std::size_t step) {
  return (value + step - 1) / step * step;
}

void unmap_pages(std::span<std::byte> pages) {
  if (!pages.empty()) munmap(pages.data(), pages.size());
}

// Huge pages need an aligned start, so this maps more than `length` and trims both ends.
std::span<std::byte> map_aligned_pages(std::size_t length) {
  void* address = mmap(nullptr, length + kHugePageBytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  const std::span mapping(static_cast<std::byte*>(address), length + kHugePageBytes);
  const auto start = reinterpret_cast<std::uintptr_t>(address);
  const std::size_t head = round_up(start, kHugePageBytes) - start;
  unmap_pages(mapping.first(head));
  unmap_pages(mapping.subspan(head + length));
  madvise(&mapping[head], length, MADV_HUGEPAGE);
  return mapping.subspan(head, length);
}

// Removes the first segment from `pages`, and returns it.
std::span<std::byte> split_off_segment(std::span<std::byte>& pages) {
  const std::size_t length = std::min(pages.size(), kHugePageBytes);
  return std::exchange(pages, pages.subspan(length)).first(length);
}

}  // namespace

PagePool::~PagePool() {
  for (const Segment& segment : segments_) unmap_pages(segment.pages);
}

PagePool& PagePool::get_global() {
  static PagePool& pool = *new PagePool;  // Arrays may outlive any static object.
  return pool;
}

void PagePool::set_capacity(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  segments_.reserve(bytes / kHugePageBytes);  // unmap_array must not allocate.
  max_segment_count_ = bytes / kHugePageBytes;
}

// Without a capacity, neither function takes the lock, which fork() could copy while it is held.
std::span<std::byte> PagePool::map_array(std::size_t bytes) {
  const std::span array = map_aligned_pages(round_up(bytes, kPageBytes));
  if (max_segment_count_ > 0) move_segments_into(array);
  return array.first(bytes);
}

void PagePool::unmap_array(std::span<std::byte> array) noexcept {
  const std::span pages(array.data(), round_up(array.size(), kPageBytes));
  unmap_pages(max_segment_count_ > 0 ? keep_segments(pages) : pages);
}

// If it throws, the array is unmapped.
void PagePool::move_segments_into(const std::span<std::byte> array) {
  const std::lock_guard lock(mutex_);
  std::size_t* reused_count = nullptr;
  try {
    reused_count = &reused_counts_[array.data()];
  } catch (const std::bad_alloc&) {
    unmap_pages(array);
    throw;
  }
  for (std::span remaining = array; !remaining.empty() && !segments_.empty();) {
    const std::span target = split_off_segment(remaining);
    const auto get_mismatch = [&](const Segment& segment) {
      const auto [shorter, longer] = std::minmax({segment.pages.size(), target.size()});
      // A huge page is neither split nor replaced by small pages.
      return shorter < longer && longer == kHugePageBytes ? SIZE_MAX : longer - shorter;
    };
    // The latest of the best, which may still be in the processor's cache.
    const auto best = std::ranges::min_element(segments_ | std::views::reverse, {}, get_mismatch);
    if (get_mismatch(*best) == SIZE_MAX) continue;
    const std::span source = best->pages;
    segments_.erase(std::prev(best.base()));
    if (mremap(source.data(), source.size(), target.size(), MREMAP_MAYMOVE | MREMAP_FIXED,
               target.data()) == MAP_FAILED) {
      // The kernel may have unmapped `target` and the end of `source`, and another thread may have
      // mapped them since, so both are abandoned.
      unmap_pages({array.data(), target.data()});
      unmap_pages(remaining);
      reused_count_ -= reused_counts_.extract(array.data()).mapped();
      throw std::bad_alloc();
    }
    ++*reused_count;
    ++reused_count_;
  }
}

// Returns the part of `array` that exceeds the capacity.
std::span<std::byte> PagePool::keep_segments(std::span<std::byte> array) {
  const std::lock_guard lock(mutex_);
  if (const auto entry = reused_counts_.extract(array.data())) reused_count_ -= entry.mapped();
  while (!array.empty() && segments_.size() + reused_count_ < max_segment_count_)
    segments_.push_back({split_off_segment(array)});
  return array;
}

void PagePool::release_unused() {
  const std::lock_guard lock(mutex_);
  for (const Segment& segment : segments_) {
    if (segment.is_stale) unmap_pages(segment.pages);
  }
  std::erase_if(segments_, [](const Segment& segment) { return segment.is_stale; });
  for (Segment& segment : segments_) segment.is_stale = true;
}

std::size_t PagePool::get_pooled_bytes() const {
  const std::lock_guard lock(mutex_);
  std::size_t bytes = 0;
  for (const Segment& segment : segments_) bytes += segment.pages.size();
  return bytes;
}

}  // namespace pcqa
