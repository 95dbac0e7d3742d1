#pragma once

#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace pcqa::server {

// The bearer tokens that the server accepts. Thread-safe.
class TokenStore {
 public:
  // Without a file, every caller is accepted. Throws std::runtime_error if it holds no token.
  explicit TokenStore(std::string file);

  // Rereads the file. If it is unreadable or empty, the current tokens stay valid.
  void reload();

  // Throws an unauthenticated RequestError unless the "authorization" metadata has one of the
  // tokens.
  void check(std::string_view authorization) const;

 private:
  // Tokens are compared by SHA-256, so the time taken tells a caller nothing about them.
  using Digest = std::array<unsigned char, 32>;

  static Digest compute_digest(std::string_view token);
  std::vector<Digest> read_file() const;

  const std::string file_;
  bool warned_ = false;
  mutable std::mutex mutex_;
  std::vector<Digest> accepted_;
};

}  // namespace pcqa::server
