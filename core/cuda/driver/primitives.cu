#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <utility>

#include "core/cuda/driver/status.h"
#include "core/cuda/primitives.h"

namespace pcqa::gpu {
namespace {

// CUB's convention: a first call without storage returns the size that the second call needs.
template <typename Algorithm>
void run_with_storage(Job& job, const char* name, const Algorithm& algorithm) {
  const auto stream = static_cast<cudaStream_t>(job.get_stream().native_handle());
  std::size_t bytes = 0;
  check_status(algorithm(nullptr, bytes, stream), name);
  const auto storage = job.allocate<std::byte>(bytes);
  check_status(algorithm(storage.data(), bytes, stream), name);
}

}  // namespace

void sort_pairs(Job& job, DeviceArray<std::uint64_t>& keys, DeviceArray<std::uint32_t>& values,
                int key_bits) {
  const auto count = static_cast<std::uint32_t>(keys.size());
  auto spare_keys = job.allocate<std::uint64_t>(count);
  auto spare_values = job.allocate<std::uint32_t>(count);
  cub::DoubleBuffer key_buffers(keys.data(), spare_keys.data());
  cub::DoubleBuffer value_buffers(values.data(), spare_values.data());
  run_with_storage(job, "cub::DeviceRadixSort::SortPairs",
                   [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
                     return cub::DeviceRadixSort::SortPairs(
                         storage, bytes, key_buffers, value_buffers, count, 0, key_bits, stream);
                   });
  if (key_buffers.Current() != keys.data()) keys = std::move(spare_keys);
  if (value_buffers.Current() != values.data()) values = std::move(spare_values);
}

void compute_inclusive_sum(Job& job, DeviceArray<std::uint64_t>& values) {
  const auto count = static_cast<std::uint32_t>(values.size());
  run_with_storage(job, "cub::DeviceScan::InclusiveSum",
                   [&](void* storage, std::size_t& bytes, cudaStream_t stream) {
                     return cub::DeviceScan::InclusiveSum(storage, bytes, values.data(),
                                                          values.data(), count, stream);
                   });
}

}  // namespace pcqa::gpu
