#pragma once

#include <atomic>
#include <cstddef>
#include <map>
#include <mutex>
#include <span>
#include <vector>

namespace pcqa {

// Maps large arrays, and keeps the pages of freed ones for the next. Moving a huge page takes
// microseconds, whereas the kernel takes 0.1 to 2 ms to fault in and clear a new one. Thread-safe.
class PagePool {
 public:
  PagePool() = default;
  ~PagePool();

  // The pool of allocate_large. Its capacity is 0 unless the program sets it.
  static PagePool& get_global();

  // Limits the pooled pages plus the reused ones in arrays, which are resident even if the array is
  // never written. Call it before the first map_array().
  void set_capacity(std::size_t bytes);

  // The array is aligned to a huge page, and its contents are unspecified. Throws std::bad_alloc.
  std::span<std::byte> map_array(std::size_t bytes);
  void unmap_array(std::span<std::byte> array) noexcept;

  // Unmaps the pages that have been in the pool since the previous call.
  void release_unused();

  std::size_t get_pooled_bytes() const;

 private:
  // One huge page, or the small pages that follow an array's last huge page.
  struct Segment {
    std::span<std::byte> pages;
    bool is_stale = false;
  };

  void move_segments_into(std::span<std::byte> array);
  std::span<std::byte> keep_segments(std::span<std::byte> array);

  std::atomic<std::size_t> max_segment_count_ = 0;
  mutable std::mutex mutex_;
  std::vector<Segment> segments_;
  std::map<const std::byte*, std::size_t> reused_counts_;  // Of segments, by array.
  std::size_t reused_count_ = 0;                           // Their sum.
};

}  // namespace pcqa
