#include "core/io/records/token_scanner.h"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/io/records/token_scanner.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pcqa::io::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Marks 64 bytes. `after_space` says whether a space came before them, and is updated.
HWY_INLINE std::uint64_t mark_group(const char* text, std::uint64_t& after_space) {
  const hn::CappedTag<std::uint8_t, 64> d;
  const auto get_mask_bits = [d](auto mask) HWY_ATTR {
    std::uint64_t bits = 0;
    hn::StoreMaskBits(d, mask, reinterpret_cast<std::uint8_t*>(&bits));
    return bits;
  };
  std::uint64_t spaces = 0;
  std::uint64_t line_ends = 0;
  for (std::size_t i = 0; i < 64; i += hn::Lanes(d)) {
    const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(text) + i);
    spaces |= get_mask_bits(hn::Lt(bytes, hn::Set(d, ' ' + 1))) << i;
    line_ends |= get_mask_bits(hn::Eq(bytes, hn::Set(d, '\n'))) << i;
  }
  const std::uint64_t token_starts = ~spaces & (spaces << 1 | after_space);
  after_space = spaces >> 63;
  return token_starts | line_ends;
}

std::vector<std::uint64_t> mark_tokens(std::string_view text) {
  const std::size_t full_groups = text.size() / 64;
  std::vector<std::uint64_t> marks(full_groups + 1);
  std::uint64_t after_space = 1;
  for (std::size_t i = 0; i < full_groups; ++i) marks[i] = mark_group(&text[64 * i], after_space);
  std::array<char, 64> rest{};
  std::copy(text.begin() + 64 * full_groups, text.end(), rest.begin());
  marks.back() = mark_group(rest.data(), after_space);
  return marks;
}

std::optional<std::size_t> count_numeric_lines(std::string_view text) {
  const hn::ScalableTag<std::uint8_t> d;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  const auto starts_number = [](char c) { return (c >= '0' && c <= '9') || c == '-'; };
  bool are_all_numeric = starts_number(text.front());
  std::size_t lines = 1, at = 1;
  for (; at + hn::Lanes(d) <= text.size(); at += hn::Lanes(d)) {
    const auto starts = hn::Eq(hn::LoadU(d, bytes + at - 1), hn::Set(d, '\n'));
    const auto current = hn::LoadU(d, bytes + at);
    const auto numeric = hn::Or(hn::Lt(hn::Sub(current, hn::Set(d, '0')), hn::Set(d, 10)),
                                hn::Eq(current, hn::Set(d, '-')));
    lines += hn::CountTrue(d, starts);
    are_all_numeric &= hn::AllFalse(d, hn::AndNot(numeric, starts));
  }
  for (; at < text.size(); ++at) {
    lines += text[at - 1] == '\n';
    are_all_numeric &= text[at - 1] != '\n' || starts_number(text[at]);
  }
  return are_all_numeric ? std::optional(lines) : std::nullopt;
}

std::string normalize_separators(std::string_view text, char separator, bool has_decimal_comma) {
  const hn::ScalableTag<std::uint8_t> d;
  // The input starts one byte after the output, so no byte is overwritten before its last use.
  std::string normalized;
  normalized.reserve(1 + text.size() + hn::Lanes(d));
  normalized.append(1, '\n').append(text).append(hn::Lanes(d), ' ');
  auto* const bytes = reinterpret_cast<std::uint8_t*>(normalized.data());
  const auto exchange_bits = hn::Set(d, has_decimal_comma ? ',' ^ '.' : 0);
  const auto space = hn::Set(d, ' ');
  for (std::size_t at = 0; at < text.size(); at += hn::Lanes(d)) {
    const auto previous = hn::LoadU(d, bytes + at), current = hn::LoadU(d, bytes + at + 1);
    const auto find_byte = [&](char c) HWY_ATTR { return hn::Eq(current, hn::Set(d, c)); };
    auto result =
        hn::Xor(current, hn::IfThenElseZero(hn::Or(find_byte(','), find_byte('.')), exchange_bits));
    if (separator != ' ') {
      const auto follows_value =
          hn::AndNot(hn::Eq(previous, hn::Set(d, separator)), hn::Gt(previous, space));
      const auto invalid = hn::Set(d, '?');
      result = hn::IfThenElse(hn::And(follows_value, hn::Or(find_byte(' '), find_byte('\t'))),
                              invalid, result);
      result = hn::IfThenElse(find_byte(separator), hn::IfThenElse(follows_value, space, invalid),
                              result);
    }
    hn::StoreU(result, d, bytes + at);
  }
  normalized.resize(text.size());
  return normalized;
}

}  // namespace pcqa::io::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pcqa::io {

HWY_EXPORT(count_numeric_lines);
HWY_EXPORT(mark_tokens);
HWY_EXPORT(normalize_separators);

std::string normalize_separators(std::string_view text, char separator, bool has_decimal_comma) {
  return HWY_DYNAMIC_DISPATCH(normalize_separators)(text, separator, has_decimal_comma);
}

std::optional<std::size_t> count_numeric_lines(std::string_view text) {
  return HWY_DYNAMIC_DISPATCH(count_numeric_lines)(text);
}

std::vector<std::uint64_t> mark_tokens(std::string_view text) {
  return HWY_DYNAMIC_DISPATCH(mark_tokens)(text);
}

}  // namespace pcqa::io
#endif
