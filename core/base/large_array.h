#pragma once

#include <cstddef>
#include <new>
#include <utility>
#include <vector>

namespace pcqa {

inline constexpr std::size_t kHugePageBytes = 2UZ << 20;

void* allocate_large(std::size_t bytes);
void free_large(void* memory, std::size_t bytes) noexcept;

// Leaves new elements uninitialised, and backs big arrays with huge pages that go back to the
// system or the PagePool when freed. Page faults otherwise cost as much as sorting the points does.
template <typename T>
struct LargeAllocator {
  using value_type = T;

  LargeAllocator() = default;
  template <typename U>
  explicit LargeAllocator(const LargeAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_large(count * sizeof(T))); }
  void deallocate(T* memory, std::size_t count) noexcept { free_large(memory, count * sizeof(T)); }

  template <typename U, typename... Args>
  void construct(U* address, Args&&... args) {
    if constexpr (sizeof...(Args) == 0) {
      ::new (address) U;
    } else {
      ::new (address) U(std::forward<Args>(args)...);
    }
  }

  bool operator==(const LargeAllocator&) const = default;
};

// A vector for per-point data. resize() does not zero the new elements.
template <typename T>
using LargeArray = std::vector<T, LargeAllocator<T>>;

}  // namespace pcqa
