#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pcqa::io {

// Counts the lines of `text`, which ends with '\n'. Returns nullopt unless each starts with a digit
// or '-'.
std::optional<std::size_t> count_numeric_lines(std::string_view text);

// Returns `text` with a space for each `separator` that directly follows a value. Any other
// separator, and any space or tab in that position, becomes '?', so that a row with an empty or
// split cell does not parse. The separator ' ' changes neither. `has_decimal_comma` exchanges the
// remaining commas with points, so that a point is invalid in a number.
std::string normalize_separators(std::string_view text, char separator, bool has_decimal_comma);

// A bit for each byte of `text`, set where a token starts and where a line ends.
std::vector<std::uint64_t> mark_tokens(std::string_view text);

// Steps through the marks. Finding them beforehand, with vectors, lets the processor convert
// several numbers at once instead of waiting to learn where each one ends.
class TokenScanner {
 public:
  TokenScanner(const char* text, const std::vector<std::uint64_t>& marks)
      : group_start_(text), group_(marks.data()), unvisited_(*group_) {}

  // The next token or '\n', which must exist.
  const char* next() {
    while (unvisited_ == 0) {
      unvisited_ = *++group_;
      group_start_ += 64;
    }
    const char* found = group_start_ + std::countr_zero(unvisited_);
    unvisited_ &= unvisited_ - 1;
    return found;
  }

 private:
  const char* group_start_;
  const std::uint64_t* group_;
  std::uint64_t unvisited_;
};

}  // namespace pcqa::io
