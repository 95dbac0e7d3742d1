#include "core/io/errors.h"

namespace pcqa::io {

std::string quote_text(std::string_view text) {
  constexpr std::size_t kMaxQuotedBytes = 40;
  std::string quoted = "'";
  for (const unsigned char byte : text.substr(0, kMaxQuotedBytes)) {
    if (byte >= ' ' && byte <= '~') {
      quoted += static_cast<char>(byte);
    } else {
      quoted += fmt::format("\\x{:02x}", byte);
    }
  }
  return quoted + (text.size() > kMaxQuotedBytes ? "...'" : "'");
}

}  // namespace pcqa::io
