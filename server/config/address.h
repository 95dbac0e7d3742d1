#pragma once

#include <string>
#include <string_view>

namespace pcqa::server {

// A listening address, from a gRPC target such as "127.0.0.1:50051", "dns:///localhost:50051" or
// "unix:/run/pcqa.sock".
class Address {
 public:
  // Resolves a host name to one address, preferring IPv4, so that what is checked is what is bound.
  // Throws std::runtime_error.
  explicit Address(std::string_view text);

  // "NUMERIC_HOST:PORT", or the Unix target.
  const std::string& text() const { return text_; }

  // Returns text() with `port`, the bound port, as its port.
  std::string format_with_port(int port) const;

  // Whether only this machine can reach it.
  bool is_local() const { return is_local_; }

  // Empty unless it is a Unix socket in the file system.
  const std::string& socket_path() const { return socket_path_; }

  // Whether a running program listens at socket_path().
  bool is_socket_in_use() const;

 private:
  void resolve(std::string_view host_and_port);

  std::string text_;
  std::string host_;
  std::string socket_path_;
  bool is_local_ = true;
};

}  // namespace pcqa::server
