// core/cuda/stream.h and primitives.h on host memory. Every operation completes at once.
#include "tests/unit/cuda/emulated_driver.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <numeric>
#include <utility>
#include <vector>

#include "core/cuda/primitives.h"
#include "core/cuda/stream.h"

namespace pcqa::test {
namespace {

DriverHooks driver_hooks;
std::mutex allocations_mutex;
std::map<void*, std::vector<std::byte>> allocations;

}  // namespace

ScopedDriverHooks::ScopedDriverHooks(DriverHooks hooks) { driver_hooks = std::move(hooks); }
ScopedDriverHooks::~ScopedDriverHooks() { driver_hooks = {}; }

std::uint64_t get_allocated_bytes() {
  const std::scoped_lock lock(allocations_mutex);
  std::uint64_t bytes = 0;
  for (const auto& [address, storage] : allocations) bytes += storage.size();
  return bytes;
}

}  // namespace pcqa::test

namespace pcqa::gpu {

using test::driver_hooks;

std::uint64_t initialise_device(int /*ordinal*/) { return std::uint64_t{1} << 30; }

struct Stream::State {
  std::unique_ptr<std::array<std::byte, kStagingBytes>> staging_buffer =
      std::make_unique_for_overwrite<std::array<std::byte, kStagingBytes>>();
  std::chrono::steady_clock::time_point batch_start, batch_end;
  std::uint32_t abort_flag = 0;
};

Stream::Stream(int /*ordinal*/) : state_(std::make_unique<State>()) {}
Stream::~Stream() = default;

void Stream::select_device() {}

void* Stream::allocate(std::size_t bytes) {
  std::vector storage(bytes, std::byte{0xCD});  // Exposes reads of uninitialised memory.
  void* const address = storage.data();
  {
    const std::scoped_lock lock(test::allocations_mutex);
    test::allocations.emplace(address, std::move(storage));
  }
  if (driver_hooks.after_allocation) driver_hooks.after_allocation(test::get_allocated_bytes());
  return address;
}

void Stream::deallocate(void* memory) noexcept {
  const std::scoped_lock lock(test::allocations_mutex);
  test::allocations.erase(memory);
}

void Stream::fill_bytes(void* memory, std::uint8_t value, std::size_t bytes) {
  std::memset(memory, value, bytes);
}

std::byte* Stream::staging_buffer() { return state_->staging_buffer->data(); }

void Stream::copy_from_staging(void* destination, std::size_t bytes) {
  std::memcpy(destination, staging_buffer(), bytes);
  if (driver_hooks.after_upload) driver_hooks.after_upload(bytes);
}

void Stream::copy_to_staging(const void* source, std::size_t bytes) {
  std::memcpy(staging_buffer(), source, bytes);
  if (driver_hooks.after_download) driver_hooks.after_download({staging_buffer(), bytes});
}

void Stream::record_batch_start() { state_->batch_start = std::chrono::steady_clock::now(); }
void Stream::record_batch_end() { state_->batch_end = std::chrono::steady_clock::now(); }
bool Stream::is_batch_complete() {
  return !driver_hooks.is_batch_complete || driver_hooks.is_batch_complete();
}

double Stream::get_batch_seconds() {
  return std::chrono::duration<double>(state_->batch_end - state_->batch_start).count();
}

const std::uint32_t* Stream::abort_flag() const { return &state_->abort_flag; }
void Stream::abort_kernels() {}
void* Stream::native_handle() { return nullptr; }

void Stream::check_launch() {
  if (driver_hooks.after_launch) driver_hooks.after_launch();
}

// Like CUB, it sorts into a second pair of arrays.
void sort_pairs(Job& job, DeviceArray<std::uint64_t>& keys, DeviceArray<std::uint32_t>& values,
                int key_bits) {
  std::vector<std::uint32_t> order(keys.size());
  std::ranges::iota(order, 0);
  std::ranges::stable_sort(order, {},
                           [&](std::uint32_t i) { return keys.data()[i] << (64 - key_bits); });
  auto sorted_keys = job.allocate<std::uint64_t>(keys.size());
  auto sorted_values = job.allocate<std::uint32_t>(keys.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    sorted_keys.data()[i] = keys.data()[order[i]];
    sorted_values.data()[i] = values.data()[order[i]];
  }
  keys = std::move(sorted_keys);
  values = std::move(sorted_values);
}

void compute_inclusive_sum(Job& /*job*/, DeviceArray<std::uint64_t>& values) {
  std::inclusive_scan(values.data(), values.data() + values.size(), values.data());
}

}  // namespace pcqa::gpu
