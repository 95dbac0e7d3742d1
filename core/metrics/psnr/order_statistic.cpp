#include "core/metrics/psnr/order_statistic.h"

#include <array>
#include <atomic>
#include <bit>

namespace pcqa::psnr {

float select_order_statistic(std::span<const float> values, std::uint64_t index,
                             const Workers& workers) {
  // Non-negative floats sort like their bits. Each pass determines the next digit of the result.
  constexpr int kDigitBits = 11;
  constexpr std::uint32_t kDigitCount = 1 << kDigitBits;
  std::uint32_t prefix = 0;
  for (int shift = 2 * kDigitBits; shift >= 0; shift -= kDigitBits) {
    std::array<std::atomic<std::uint64_t>, kDigitCount> totals{};
    workers.for_each_range(values.size(), 1UZ << 17, [&](std::size_t begin, std::size_t end) {
      // Interleaved histograms keep runs of equal values from serialising on one counter. The last
      // counter takes the values with another prefix.
      std::array<std::array<std::uint32_t, kDigitCount + 1>, 4> counts{};
      const std::uint32_t first_digit = prefix << kDigitBits;
      for (std::size_t i = begin; i < end; ++i) {
        const std::uint32_t digit =
            (std::bit_cast<std::uint32_t>(values[i]) >> shift) - first_digit;
        ++counts[i % counts.size()][std::min(digit, kDigitCount)];
      }
      for (std::size_t digit = 0; digit < kDigitCount; ++digit) {
        const auto count =
            counts[0][digit] + counts[1][digit] + counts[2][digit] + counts[3][digit];
        if (count > 0) totals[digit] += count;
      }
    });
    std::uint32_t digit = 0;
    for (; index >= totals[digit]; ++digit) index -= totals[digit];
    prefix = prefix << kDigitBits | digit;
  }
  return std::bit_cast<float>(prefix);
}

}  // namespace pcqa::psnr
