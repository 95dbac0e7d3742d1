#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "core/base/large_array.h"
#include "core/base/workers.h"

namespace pcqa {

inline constexpr int kBucketBits = 15;
// The counters stay in the second-level cache.
inline constexpr std::size_t kMaxBucketCount = 1UZ << kBucketBits;

// Turns each bucket in `slots` into a slot, which packs the bucket and the item's index within it.
// Adjacent items often share a counter, whose increments are then serial, so only this pass counts.
inline void assign_slots(std::span<std::uint32_t> slots, std::uint32_t* counts) {
  for (std::uint32_t& slot : slots) slot |= counts[slot]++ << kBucketBits;
}

template <typename T>
void scatter_to_slots(std::span<const T> items, const std::uint32_t* slots,
                      const std::uint32_t* bucket_starts, T* sorted) {
  for (std::size_t i = 0; i < items.size(); ++i)
    sorted[bucket_starts[slots[i] % kMaxBucketCount] + (slots[i] >> kBucketBits)] = items[i];
}

inline constexpr std::size_t kMaxShortSortSize = 8192;

// counting_sort of at most kMaxShortSortSize items, for which its set-up would dominate. Not
// inlined, so that recursive callers do not hold `slots` on the stack.
template <typename T, typename ComputeBuckets>
[[gnu::noinline]] void counting_sort_short(std::span<const T> items, std::span<T> sorted,
                                           std::span<std::uint32_t> starts,
                                           const ComputeBuckets& compute_buckets) {
  std::array<std::uint32_t, kMaxShortSortSize> slots;
  compute_buckets(items, slots.data());
  assign_slots(std::span(slots).first(items.size()), starts.data());
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);
  scatter_to_slots(items, slots.data(), starts.data(), sorted.data());
}

// A stable counting sort of `items` into `sorted`. `compute_buckets(part, buckets)` writes the
// bucket, below `bucket_count`, of each item in a part of `items`. `bucket_count` is at most
// kMaxBucketCount. Returns where each bucket
// starts, and then the end. Long inputs use the pool.
template <typename T, typename ComputeBuckets>
std::vector<std::uint32_t> counting_sort(std::span<const T> items, std::span<T> sorted,
                                         std::size_t bucket_count,
                                         const ComputeBuckets& compute_buckets,
                                         const Workers& workers) {
  std::vector<std::uint32_t> starts(bucket_count + 1);
  if (items.size() <= kMaxShortSortSize) {
    counting_sort_short(items, sorted, starts, compute_buckets);
    return starts;
  }

  // Each part needs its own counters, so parts are much longer than the bucket list.
  const std::size_t step = std::max(1UZ << 16, 4 * bucket_count);
  static_assert(4 * kMaxBucketCount <= 1UZ << (32 - kBucketBits));
  const std::size_t parts = (items.size() + step - 1) / step;
  std::vector<std::uint32_t> counters(parts * bucket_count);
  const auto get_counters = [&](std::size_t part) { return &counters[part * bucket_count]; };

  LargeArray<std::uint32_t> slots(items.size());
  workers.for_each_range(items.size(), step, [&](std::size_t begin, std::size_t end) {
    compute_buckets(items.subspan(begin, end - begin), &slots[begin]);
    assign_slots(std::span(slots).subspan(begin, end - begin), get_counters(begin / step));
  });

  // Each count becomes the sum of the earlier parts' counts.
  for (std::size_t part = 0; part < parts; ++part) {
    workers.check_cancelled();
    std::uint32_t* const counts = get_counters(part);
    for (std::size_t bucket = 0; bucket < bucket_count; ++bucket)
      starts[bucket] += std::exchange(counts[bucket], starts[bucket]);
  }
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), 0U);

  workers.for_each_range(items.size(), step, [&](std::size_t begin, std::size_t end) {
    std::uint32_t* const offsets = get_counters(begin / step);
    for (std::size_t bucket = 0; bucket < bucket_count; ++bucket) offsets[bucket] += starts[bucket];
    scatter_to_slots(items.subspan(begin, end - begin), &slots[begin], offsets, sorted.data());
  });
  return starts;
}

}  // namespace pcqa
