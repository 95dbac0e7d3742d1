#include "core/io/records/number_parser.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace pcqa::io {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// How Microsoft's C library printed these values until 2015.
std::optional<double> parse_microsoft_special(std::string_view token) {
  if (token.starts_with('-')) token.remove_prefix(1);
  if (token.starts_with("1.#INF")) return kInfinity;
  if (token.starts_with("1.#IND") || token.starts_with("1.#QNAN") || token.starts_with("1.#SNAN")) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return std::nullopt;
}

// from_chars gives no value for a number that rounds to zero or to infinity.
double round_out_of_range(std::string_view token) {
  const std::size_t exponent = token.find_first_of("eE");
  const bool is_underflow = exponent != std::string_view::npos && token[exponent + 1] == '-';
  return is_underflow ? 0 : kInfinity;
}

}  // namespace

std::string_view get_token(const char* start) {
  const char* end = start;
  while (!is_space(*end)) ++end;
  return {start, end};
}

std::optional<double> parse_number(std::string_view token) {
  if (token.starts_with('+') && !token.starts_with("+-")) token.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
  if (error == std::errc::invalid_argument || end != token.end()) {
    return parse_microsoft_special(token);
  }
  return error == std::errc::result_out_of_range ? round_out_of_range(token) : value;
}

bool is_printed_float32(double value) {
  const double error = std::abs(value - static_cast<float>(value));
  if (error == 0) return true;

  // The shortest spelling of the double is what the file said, less any trailing zeros.
  std::array<char, 32> text;
  char* const end =
      std::to_chars(text.begin(), text.end(), std::abs(value), std::chars_format::scientific).ptr;
  const char* const e = std::find(text.begin(), end, 'e');
  const int decimals = std::max(0, static_cast<int>(e - text.begin()) - 2);
  int exponent = 0;
  std::from_chars(e + (e[1] == '+' ? 2 : 1), end, exponent);
  const double last_digit_value = std::pow(10.0, exponent - decimals);
  // The second term allows for the double's own rounding, where the float lies on a tie.
  return error <= last_digit_value / 2 + std::abs(value) * std::numeric_limits<double>::epsilon();
}

}  // namespace pcqa::io
