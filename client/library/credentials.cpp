#include "client/library/credentials.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "client/library/errors.h"

namespace pcqa::client {
namespace {

// A whole bundle of authorities takes a quarter of this.
constexpr std::size_t kMaxPemBytes = 1 << 20;
// gRPC servers take 8 KiB of metadata.
constexpr std::size_t kMaxTokenBytes = 4096;

std::string read_secret(const std::string& file, std::size_t limit) {
  std::string text(limit + 1, '\0');
  std::ifstream stream(file, std::ios::binary);
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (stream) throw InputError(file + ": is longer than " + std::to_string(limit) + " bytes");
  if (!stream.eof()) throw InputError(file + ": " + std::generic_category().message(errno));
  text.resize(stream.gcount());
  return std::string(absl::StripPrefix(text, "\xEF\xBB\xBF"));
}

}  // namespace

std::string read_pem(const std::string& file) {
  if (file.empty()) return {};
  std::string text = read_secret(file, kMaxPemBytes);
  if (!text.contains("-----BEGIN ")) {
    throw InputError(file + ": is not a certificate or key in PEM format");
  }
  return text;
}

std::string read_token(const std::string& file) {
  std::string token = read_secret(file, kMaxTokenBytes);
  absl::StripAsciiWhitespace(&token);
  if (token.empty() || !std::ranges::all_of(token, absl::ascii_isprint)) {
    throw InputError(file + ": a token file must hold one line of printable ASCII");
  }
  return token;
}

}  // namespace pcqa::client
