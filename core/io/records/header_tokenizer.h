#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/io/format_reader.h"

namespace pcqa::io {

// Bounds the parsed header's memory, which no reservation covers.
inline constexpr std::size_t kMaxDeclarations = 4096;

// Converts ASCII letters, independently of the locale.
std::string to_lower_case(std::string text);

// Throws LimitError for more elements, properties or fields than that.
void check_declaration_count(std::size_t count);

// Returns the first token that HeaderTokenizer would give, in lower case, and consumes nothing.
// Empty if there is none in the first MiB.
std::string peek_first_keyword(ByteReader& reader);

// Like peek_first_keyword, for the token after it, and for the first token of the next line.
std::string peek_second_token(ByteReader& reader);
std::string peek_second_keyword(ByteReader& reader);

// Returns '\r' if the first line ends in CR alone, else '\n'. Consumes nothing.
char peek_line_terminator(ByteReader& reader);

// A text header, line by line, as tokens in lower case. Skips blank lines and `#` comments.
class HeaderTokenizer {
 public:
  HeaderTokenizer(ByteReader& reader, const InputLimits& limits);

  // Moves to the next line. False at the end of the file.
  bool advance_line();

  char get_line_terminator() const { return line_terminator_; }
  std::uint64_t get_line_number() const { return line_number_; }
  // Truncated just beyond the token count of the longest valid line.
  const std::vector<std::string_view>& get_tokens() const { return tokens_; }
  std::string_view get_keyword() const { return tokens_.front(); }

  // These throw InputError, with the line's number, if the line is not as expected.
  void expect_token_count(std::size_t count, std::string_view syntax) const;
  std::uint64_t parse_count(std::size_t token) const;
  [[noreturn]] void reject_line(std::string_view cause) const;

 private:
  ByteReader& reader_;
  const InputLimits limits_;
  const char line_terminator_;
  std::uint64_t bytes_ = 0;
  std::uint64_t line_number_ = 0;
  std::string line_;
  std::vector<std::string_view> tokens_;
};

}  // namespace pcqa::io
