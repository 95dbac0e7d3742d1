#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace pcqa::fuzz {

inline void require(bool condition, const char* invariant) {
  if (condition) return;
  std::fprintf(stderr, "violated: %s\n", invariant);
  std::abort();
}

inline void require_one_line(std::string_view message) {
  require(!message.empty() &&
              std::ranges::none_of(message, [](unsigned char c) { return c < ' ' || c == 127; }),
          "a message is one line, with no control bytes");
}

}  // namespace pcqa::fuzz
