#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

namespace pcqa::test {

// Callbacks for observing the emulated driver and injecting faults. Each may be empty.
struct DriverHooks {
  std::function<void(std::uint64_t allocated_bytes)> after_allocation{};
  std::function<void()> after_launch{};
  std::function<bool()> is_batch_complete{};
  std::function<void(std::size_t bytes)> after_upload{};
  std::function<void(std::span<std::byte> data)> after_download{};
};

// Installs `hooks` for its lifetime. No job may be running at either end of it.
class ScopedDriverHooks {
 public:
  explicit ScopedDriverHooks(DriverHooks hooks);
  ScopedDriverHooks(const ScopedDriverHooks&) = delete;
  ScopedDriverHooks& operator=(const ScopedDriverHooks&) = delete;
  ~ScopedDriverHooks();
};

// The total of the live allocations of all emulated devices.
std::uint64_t get_allocated_bytes();

}  // namespace pcqa::test
