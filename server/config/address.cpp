#include "server/config/address.h"

#include <absl/strings/strip.h>
#include <fmt/core.h>
#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdint>
#include <memory>
#include <stdexcept>

namespace pcqa::server {
namespace {

// Returns an IPv6 address in brackets.
std::string resolve_numeric_host(const std::string& host) {
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), nullptr, nullptr, &found)) {
    throw std::runtime_error(fmt::format("cannot resolve '{}': {}", host, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(found, freeaddrinfo);
  const addrinfo* chosen = found;
  while (chosen->ai_family != AF_INET && chosen->ai_next != nullptr) chosen = chosen->ai_next;
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(chosen->ai_addr, chosen->ai_addrlen, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return chosen->ai_family == AF_INET ? text.data() : fmt::format("[{}]", text.data());
}

}  // namespace

Address::Address(std::string_view text) : text_(text) {
  absl::string_view target(text.data(), text.size());
  if ((absl::ConsumePrefix(&target, "unix://") || absl::ConsumePrefix(&target, "unix:")) &&
      !target.empty()) {
    socket_path_ = std::string(target);
  } else if (!text.starts_with("unix-abstract:")) {
    for (const char* scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"})
      absl::ConsumePrefix(&target, scheme);
    resolve({target.data(), target.size()});
  }
}

void Address::resolve(std::string_view host_and_port) {
  const std::size_t colon = host_and_port.rfind(':');
  const std::string_view digits = host_and_port.substr(colon + 1);
  std::uint16_t port = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), port);
  if (colon == std::string_view::npos || error != std::errc() || end != digits.end()) {
    throw std::runtime_error(fmt::format("'{}' is not HOST:PORT or unix:PATH", text_));
  }
  std::string_view host = host_and_port.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  host_ = host.empty() ? "0.0.0.0" : resolve_numeric_host(std::string(host));
  is_local_ = host_.starts_with("127.") || host_ == "[::1]";
  text_ = format_with_port(port);
}

std::string Address::format_with_port(int port) const {
  return host_.empty() ? text_ : fmt::format("{}:{}", host_, port);
}

bool Address::is_socket_in_use() const {
  if (socket_path_.empty()) return false;
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  socket_path_.copy(address.sun_path, sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  const bool is_connected =
      connect(probe, reinterpret_cast<sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  return is_connected;
}

}  // namespace pcqa::server
