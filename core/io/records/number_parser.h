#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/io/scalar_type.h"

namespace pcqa::io {

// Control bytes count as space, which covers tabs, CRLF and the padding that some tools append.
inline bool is_space(char c) { return static_cast<unsigned char>(c) <= ' '; }

// Returns the text from `start` to the next whitespace, which must exist.
std::string_view get_token(const char* start);

// Parses a number, NaN or infinity with correct rounding, independently of the locale.
std::optional<double> parse_number(std::string_view token);

// Whether the decimal digits of `value` can be the output of printing a float32.
bool is_printed_float32(double value);

// The fast path of parse_number, for tokens like 171 and -0.25. Up to 15 digits, and their power of
// ten, are exact in a double, so one division rounds correctly.

// How many bytes parse_short_decimal may look at.
inline constexpr std::ptrdiff_t kShortDecimalBytes = 32;

struct DigitRun {
  std::int64_t value;
  unsigned count;
};

// The digits, up to eight, that `text` starts with. Works on all eight bytes at once, because a
// loop would mispredict where each number ends.
inline DigitRun read_digits(const char* text) {
  constexpr std::uint64_t kEachByte = 0x0101010101010101;
  std::uint64_t bytes = load_scalar<std::uint64_t>(text) ^ ('0' * kEachByte);
  const std::uint64_t above_nine = ((bytes + (127 - 9) * kEachByte) | bytes) & (128 * kEachByte);
  const unsigned count = std::countr_zero(above_nine) / 8;
  if (count == 0) return {0, 0};
  // Shifting in leading zeros makes it eight digits. Then join pairs of 1, 2 and 4 digits.
  bytes <<= 64 - 8 * count;
  bytes = (bytes * (1 + (10 << 8)) >> 8) & 0x00ff00ff00ff00ff;
  bytes = (bytes * (1 + (100 << 16)) >> 16) & 0x0000ffff0000ffff;
  return {static_cast<std::int64_t>(bytes * (1 + (std::uint64_t{10000} << 32)) >> 32), count};
}

// If the token at `text` is a plain decimal, sets `value` and returns true.
[[gnu::always_inline]] inline bool parse_short_decimal(const char* text, double& value) {
  static constexpr std::array<double, 16> kPowersOfTen = {
      1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr std::array<double, 2> kSigns = {1, -1};

  const char* next = text;
  const auto append_digits = [&next](double& significand) {
    const DigitRun digits = read_digits(next);
    significand = significand * kPowersOfTen[digits.count] + static_cast<double>(digits.value);
    next += digits.count;
    return digits.count;
  };

  const DigitRun integer_part = read_digits(next);
  if (integer_part.count > 0 && is_space(next[integer_part.count])) {
    value = static_cast<double>(integer_part.value);
    return true;
  }

  const bool negative = *next == '-';
  next += negative;
  double significand = 0;
  const unsigned integer_digits = append_digits(significand);
  unsigned decimals = 0;
  if (*next == '.') {
    ++next;
    decimals = append_digits(significand);
    if (decimals == 8) decimals += append_digits(significand);
  }
  if (!is_space(*next) || integer_digits == 0 || integer_digits + decimals >= kPowersOfTen.size()) {
    return false;
  }
  value = kSigns[negative] * significand / kPowersOfTen[decimals];
  return true;
}

}  // namespace pcqa::io
