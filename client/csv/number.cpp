#include "client/csv/number.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

namespace pcqa::csv {
namespace {

// Removes thousands separators from the digits before the decimal mark. False if they are
// misplaced.
bool remove_thousands_separators(std::string& integer_part, std::string_view separator) {
  const std::size_t first = integer_part.find(separator);
  if (first == std::string::npos) return true;
  const std::size_t sign = integer_part.starts_with('-') ? 1 : 0;
  if (first == sign || first > sign + 3 || integer_part[sign] == '0') return false;
  std::string digits = integer_part.substr(0, first);
  for (std::size_t offset = first; offset < integer_part.size(); offset += separator.size() + 3) {
    const std::string_view group =
        std::string_view(integer_part).substr(offset, separator.size() + 3);
    if (!group.starts_with(separator) || group.size() != separator.size() + 3) return false;
    digits += group.substr(separator.size());
  }
  integer_part = digits;
  return std::all_of(integer_part.begin() + sign, integer_part.end(),
                     [](char c) { return c >= '0' && c <= '9'; });
}

}  // namespace

std::optional<double> parse_number(std::string_view text, DecimalMark mark) {
  if (text.starts_with('+')) text.remove_prefix(1);
  const std::size_t decimals = text.find(static_cast<char>(mark));
  std::string normalized(text.substr(0, decimals));
  for (const char* separator : {mark == DecimalMark::kPoint ? "," : ".", " ", "\u00a0", "\u202f"}) {
    if (!remove_thousands_separators(normalized, separator)) return std::nullopt;
  }
  if (decimals != std::string_view::npos) normalized.append(".").append(text.substr(decimals + 1));

  double value = 0;
  const char* end = normalized.data() + normalized.size();
  const auto [stop, error] = std::from_chars(normalized.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::string format_number(double value) {
  if (std::isnan(value)) return "";
  if (std::isinf(value)) return value > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> text{};
  char* const first = text.data();
  // Counts stay counts: the shortest form of 1000000 is 1e+06.
  if (value == std::trunc(value) && std::abs(value) < 1e15) {
    return std::to_string(static_cast<long long>(value));
  }
  return {first, std::to_chars(first, first + text.size(), value).ptr};
}

}  // namespace pcqa::csv
