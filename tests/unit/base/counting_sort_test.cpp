#include "core/base/counting_sort.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/unit/support/data.h"

namespace pcqa {
namespace {

void expect_stable_sort(std::size_t item_count, std::size_t bucket_count,
                        std::uint32_t min_bucket) {
  std::mt19937 random(1);
  std::vector<std::uint32_t> items(item_count);
  std::ranges::generate(items, random);
  const auto get_bucket = [&](std::uint32_t item) -> std::uint32_t {
    return min_bucket + item % (bucket_count - min_bucket);
  };
  const auto compute_buckets = [&](std::span<const std::uint32_t> part, std::uint32_t* buckets) {
    std::ranges::transform(part, buckets, get_bucket);
  };
  std::vector<std::uint32_t> sorted(item_count);
  const auto starts = counting_sort<std::uint32_t>(items, sorted, bucket_count, compute_buckets,
                                                   test::get_workers());
  std::ranges::stable_sort(items, {}, get_bucket);
  EXPECT_TRUE(sorted == items);
  ASSERT_EQ(starts.size(), bucket_count + 1);
  for (std::size_t bucket = 0; bucket <= bucket_count; ++bucket)
    ASSERT_EQ(starts[bucket],
              std::ranges::lower_bound(items, bucket, {}, get_bucket) - items.begin());
}

TEST(CountingSort, EqualsAStableSortAtEverySize) {
  for (const std::size_t item_count :
       {0UZ, 1UZ, kMaxShortSortSize, kMaxShortSortSize + 1, 140'000UZ}) {
    SCOPED_TRACE(item_count);
    expect_stable_sort(item_count, 100, 0);
  }
}

TEST(CountingSort, FitsAWholePartInTheLastOfTheMostBuckets) {
  expect_stable_sort(4 * kMaxBucketCount + 1, kMaxBucketCount, kMaxBucketCount - 1);
}

}  // namespace
}  // namespace pcqa
