#include "client/csv/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

namespace pcqa::csv {
namespace {

std::string map_text(std::string_view text, int options) {
  if (is_ascii(text)) return std::string(text);
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text),
                   &mapped, static_cast<utf8proc_option_t>(UTF8PROC_STABLE | options));
  const std::unique_ptr<void, decltype(&std::free)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

}  // namespace

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string convert_to_nfc(std::string_view text) { return map_text(text, UTF8PROC_COMPOSE); }

std::string convert_to_nfd(std::string_view text) { return map_text(text, UTF8PROC_DECOMPOSE); }

std::string fold_case(std::string_view text) {
  std::string folded = map_text(text, UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD);
  for (char& c : folded) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return folded;
}

}  // namespace pcqa::csv
