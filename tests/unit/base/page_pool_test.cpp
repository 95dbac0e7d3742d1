#include "core/base/page_pool.h"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdarg>
#include <cstdint>
#include <random>
#include <utility>

#include "core/base/large_array.h"
#include "tests/unit/support/data.h"

namespace {

bool fails_next_move = false;
std::byte* failed_target = nullptr;

}  // namespace

// Replaces the C library's function. A failure maps other pages at the target, as another thread
// can do after the kernel has unmapped it.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name,modernize-avoid-variadic-functions)
extern "C" void* mremap(void* source, std::size_t old_size, std::size_t new_size, int flags,
                        ...) noexcept {
  std::va_list arguments;
  va_start(arguments, flags);
  void* const target = (flags & MREMAP_FIXED) != 0 ? va_arg(arguments, void*) : nullptr;
  va_end(arguments);
  if (!std::exchange(fails_next_move, false))
    return std::bit_cast<void*>(syscall(SYS_mremap, source, old_size, new_size, flags, target));
  failed_target = static_cast<std::byte*>(mmap(target, new_size, PROT_READ | PROT_WRITE,
                                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  return MAP_FAILED;
}

namespace pcqa {
namespace {

constexpr std::size_t kTailBytes = 256 << 10;
constexpr std::byte kMark{7};

void map_and_unmap_marked_array(PagePool& pool, std::size_t bytes) {
  const std::span array = pool.map_array(bytes);
  std::ranges::fill(array, kMark);
  pool.unmap_array(array);
}

TEST(PagePool, KeepsNothingWithoutACapacity) {
  PagePool pool;
  map_and_unmap_marked_array(pool, kHugePageBytes);
  EXPECT_EQ(pool.get_pooled_bytes(), 0);
}

TEST(PagePool, ReusesPagesForAnArrayOfAnotherSize) {
  PagePool pool;
  pool.set_capacity(8 * kHugePageBytes);
  map_and_unmap_marked_array(pool, 2 * kHugePageBytes + kTailBytes);
  EXPECT_EQ(pool.get_pooled_bytes(), 2 * kHugePageBytes + kTailBytes);

  const std::span array = pool.map_array(kHugePageBytes + 2 * kTailBytes + 1);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(array.data()) % kHugePageBytes, 0);
  EXPECT_EQ(pool.get_pooled_bytes(), kHugePageBytes);
  EXPECT_EQ(array.front(), kMark);
  EXPECT_EQ(array[kHugePageBytes], kMark);
  EXPECT_EQ(array.back(), std::byte{});
  pool.unmap_array(array);
}

TEST(PagePool, NeverTouchesTheTargetOfAFailedMove) {
  PagePool pool;
  pool.set_capacity(8 * kHugePageBytes);
  map_and_unmap_marked_array(pool, 2 * kHugePageBytes);
  fails_next_move = true;
  EXPECT_THROW(pool.map_array(3 * kHugePageBytes), std::bad_alloc);
  EXPECT_EQ(pool.get_pooled_bytes(), kHugePageBytes);

  map_and_unmap_marked_array(pool, 4 * kHugePageBytes);
  pool.release_unused();
  pool.release_unused();
  EXPECT_EQ(*failed_target, std::byte{});
  munmap(failed_target, kHugePageBytes);
}

TEST(PagePool, CountsReusedPagesAgainstTheCapacity) {
  PagePool pool;
  pool.set_capacity(3 * kHugePageBytes);
  map_and_unmap_marked_array(pool, 4 * kHugePageBytes);
  EXPECT_EQ(pool.get_pooled_bytes(), 3 * kHugePageBytes);

  const std::span array = pool.map_array(2 * kHugePageBytes);
  map_and_unmap_marked_array(pool, 4 * kHugePageBytes);
  EXPECT_EQ(pool.get_pooled_bytes(), kHugePageBytes);
  pool.unmap_array(array);
  EXPECT_EQ(pool.get_pooled_bytes(), 3 * kHugePageBytes);
}

TEST(PagePool, ReleasesPagesThatWereUnusedSinceThePreviousCall) {
  PagePool pool;
  pool.set_capacity(8 * kHugePageBytes);
  map_and_unmap_marked_array(pool, 3 * kHugePageBytes);
  pool.release_unused();
  EXPECT_EQ(pool.get_pooled_bytes(), 3 * kHugePageBytes);
  map_and_unmap_marked_array(pool, kHugePageBytes);
  pool.release_unused();
  EXPECT_EQ(pool.get_pooled_bytes(), kHugePageBytes);
  pool.release_unused();
  EXPECT_EQ(pool.get_pooled_bytes(), 0);
}

TEST(PagePool, ConcurrentArraysShareNoPage) {
  PagePool pool;
  pool.set_capacity(6 * kHugePageBytes);
  test::get_workers().for_each(200, [&](std::size_t item) {
    const std::span array = pool.map_array(1 + std::mt19937(item)() % (3 * kHugePageBytes));
    const auto mark = static_cast<std::byte>(item);
    for (std::size_t i = 0; i < array.size(); i += 4096) array[i] = mark;
    if (item % 16 == 0) pool.release_unused();
    for (std::size_t i = 0; i < array.size(); i += 4096) ASSERT_EQ(array[i], mark);
    pool.unmap_array(array);
  });
}

}  // namespace
}  // namespace pcqa
