#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "core/base/error.h"

namespace pcqa::io {

template <typename Error = InputError, typename... Args>
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(fmt::format_string<const Args&...> message,
                                                        const Args&... args) {
  throw Error(fmt::format(message, args...));
}

// Quotes `text` for an error message: truncates it, and escapes all but printable ASCII.
std::string quote_text(std::string_view text);

}  // namespace pcqa::io
