#include "core/io/records/header_tokenizer.h"

#include <algorithm>
#include <charconv>

#include "core/io/errors.h"
#include "core/io/records/number_parser.h"

namespace pcqa::io {

namespace {

constexpr std::size_t kMaxPrefixBytes = 1UZ << 20;

}  // namespace

std::string to_lower_case(std::string text) {
  for (char& c : text) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return text;
}

void check_declaration_count(std::size_t count) {
  if (count > kMaxDeclarations) {
    throw_error<LimitError>("the header is over the limit of {} elements and properties",
                            kMaxDeclarations);
  }
}

namespace {

constexpr std::string_view kLineEnds = "\r\n";

// The first token of `text` that is not in a comment.
std::string_view find_keyword(std::string_view text) {
  auto start = std::ranges::find_if_not(text, is_space);
  while (start != text.end() && *start == '#') {
    const auto line_end = std::find_first_of(start, text.end(), kLineEnds.begin(), kLineEnds.end());
    start = std::find_if_not(line_end, text.end(), is_space);
  }
  return {start, std::find_if(start, text.end(), is_space)};
}

// Returns, in lower case, the token that `find_token` selects from a prefix of the file.
template <typename FindToken>
std::string peek_token(ByteReader& reader, const FindToken& find_token) {
  const std::string_view prefix = reader.peek_until(
      kMaxPrefixBytes, [&](std::string_view text) { return find_token(text).end() != text.end(); });
  constexpr std::size_t kMaxKeywordBytes = 64;
  return to_lower_case(std::string(find_token(prefix).substr(0, kMaxKeywordBytes)));
}

}  // namespace

std::string peek_first_keyword(ByteReader& reader) { return peek_token(reader, find_keyword); }

std::string peek_second_token(ByteReader& reader) {
  return peek_token(reader, [](std::string_view text) {
    return find_keyword({find_keyword(text).end(), text.end()});
  });
}

std::string peek_second_keyword(ByteReader& reader) {
  return peek_token(reader, [](std::string_view text) {
    return find_keyword({std::find_first_of(find_keyword(text).end(), text.end(), kLineEnds.begin(),
                                            kLineEnds.end()),
                         text.end()});
  });
}

char peek_line_terminator(ByteReader& reader) {
  // The first byte after the first run of CRs, unless an LF comes first.
  const auto find_decisive_byte = [](std::string_view text) {
    return text.find_first_not_of('\r', text.find_first_of("\r\n"));
  };
  const std::string_view prefix = reader.peek_until(kMaxPrefixBytes, [&](std::string_view text) {
    return find_decisive_byte(text) != std::string_view::npos;
  });
  const std::size_t index = find_decisive_byte(prefix);
  return index == std::string_view::npos || prefix[index] == '\n' ? '\n' : '\r';
}

HeaderTokenizer::HeaderTokenizer(ByteReader& reader, const InputLimits& limits)
    : reader_(reader), limits_(limits), line_terminator_(peek_line_terminator(reader)) {}

bool HeaderTokenizer::advance_line() {
  do {
    line_ = reader_.peek_line(limits_.max_header_bytes - bytes_, line_terminator_);
    if (line_.empty()) return false;
    const std::size_t length = line_.size();
    bytes_ += length;
    check_header_size(bytes_, limits_);
    reader_.consume(length);
    ++line_number_;

    line_ = to_lower_case(std::move(line_));
    tokens_.clear();
    for (std::size_t at = 0; at < length && tokens_.size() <= kMaxDeclarations + 1; ++at) {
      if (!is_space(line_[at])) at += tokens_.emplace_back(get_token(&line_[at])).size();
    }
  } while (tokens_.empty() || get_keyword().starts_with('#'));
  return true;
}

void HeaderTokenizer::expect_token_count(std::size_t count, std::string_view syntax) const {
  if (tokens_.size() != count) reject_line(fmt::format("expected '{}'", syntax));
}

std::uint64_t HeaderTokenizer::parse_count(std::size_t token) const {
  std::string_view text = tokens_[token];
  if (text.starts_with('+')) text.remove_prefix(1);
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  if (error != std::errc{} || end != text.end())
    reject_line(quote_text(tokens_[token]) + " is not a count");
  return count;
}

void HeaderTokenizer::reject_line(std::string_view cause) const {
  throw_error("line {}: {}", line_number_, cause);
}

}  // namespace pcqa::io
