#include "server/security/token_store.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>
#include <openssl/sha.h>

#include <algorithm>
#include <fstream>
#include <utility>

#include "server/logging/log.h"
#include "server/request_error.h"

namespace pcqa::server {
namespace {

// Removes a UTF-8 byte-order mark and surrounding white space.
std::string trim_token(const std::string& text) {
  return std::string(absl::StripAsciiWhitespace(absl::StripPrefix(text, "\xEF\xBB\xBF")));
}

}  // namespace

TokenStore::TokenStore(std::string file) : file_(std::move(file)) {
  if (!file_.empty()) accepted_ = read_file();
}

void TokenStore::reload() {
  if (file_.empty()) return;
  try {
    std::vector<Digest> digests = read_file();
    warned_ = false;
    const std::lock_guard lock(mutex_);
    if (digests != accepted_) log(LogLevel::kInfo, "tokens changed");
    accepted_ = std::move(digests);
  } catch (const std::runtime_error& error) {
    if (std::exchange(warned_, true)) return;
    log(LogLevel::kWarning, "keeping the old tokens", {{"error", error.what()}});
  }
}

void TokenStore::check(std::string_view authorization) const {
  if (file_.empty()) return;
  constexpr absl::string_view kScheme = "bearer ";
  const std::string value(authorization);
  if (!absl::StartsWithIgnoreCase(value, kScheme)) {
    throw RequestError(RequestStatus::kUnauthenticated, "the server needs a bearer token");
  }
  const Digest offered = compute_digest(trim_token(value.substr(kScheme.size())));
  const std::lock_guard lock(mutex_);
  if (!std::ranges::contains(accepted_, offered)) {
    throw RequestError(RequestStatus::kUnauthenticated, "the server does not accept this token");
  }
}

TokenStore::Digest TokenStore::compute_digest(std::string_view token) {
  Digest result{};
  SHA256(reinterpret_cast<const unsigned char*>(token.data()), token.size(), result.data());
  return result;
}

std::vector<TokenStore::Digest> TokenStore::read_file() const {
  const auto make_error = [&](const char* what) { return std::runtime_error(file_ + ": " + what); };
  std::ifstream lines(file_);
  if (!lines) throw make_error("cannot read the token file");
  std::vector<Digest> digests;
  for (std::string line; std::getline(lines, line);) {
    const std::string token = trim_token(line);
    if (token.empty()) continue;
    // A comment or a heading must not become a token that anyone could guess.
    if (token.starts_with('#') || !std::ranges::all_of(token, absl::ascii_isgraph)) {
      throw make_error("each line must be one token: ASCII, with no spaces, comments or UTF-16");
    }
    digests.push_back(compute_digest(token));
  }
  if (digests.empty()) throw make_error("the token file is empty");
  return digests;
}

}  // namespace pcqa::server
