#include "client/library/address.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <arpa/inet.h>
#include <netdb.h>
#include <algorithm>
#include <array>
#include <memory>
#include <set>
#include <vector>

namespace pcqa::client {
namespace {

bool is_loopback(absl::string_view host_and_port) {
  const std::size_t colon = host_and_port.rfind(':');
  const std::string host(host_and_port.substr(0, colon));
  in_addr ipv4{};
  return host == "localhost" || host == "[::1]" ||
         (::inet_pton(AF_INET, host.c_str(), &ipv4) == 1 && ntohl(ipv4.s_addr) >> 24 == 127);
}

}  // namespace

bool is_local_address(const std::string& address) {
  if (address.starts_with("unix:") || address.starts_with("unix-abstract:")) return true;
  absl::string_view hosts = address;
  for (const char* scheme : {"dns:///", "dns:", "ipv4:", "ipv6:"}) {
    if (absl::ConsumePrefix(&hosts, scheme)) break;
  }
  const std::vector<absl::string_view> list = absl::StrSplit(hosts, ',');
  return std::ranges::all_of(list, is_loopback);
}

std::optional<HostAndPort> parse_host_name(const std::string& address) {
  absl::string_view rest = address;
  if (!absl::ConsumePrefix(&rest, "dns:///")) absl::ConsumePrefix(&rest, "dns:");
  const std::vector<std::string> parts = absl::StrSplit(rest, ':');
  if (parts.size() > 2 || rest.find_first_of("/[,") != absl::string_view::npos) return std::nullopt;
  // gRPC's default port.
  HostAndPort name{.host = parts[0], .port = parts.size() == 2 ? parts[1] : "443"};
  in_addr literal{};
  if (name.host.empty() || name.host == "unix" || name.host == "unix-abstract" ||
      name.host == "ipv4" || ::inet_pton(AF_INET, name.host.c_str(), &literal) == 1) {
    return std::nullopt;
  }
  return name;
}

std::vector<std::string> resolve_host_name(const HostAndPort& name) {
  addrinfo hints{};
  hints.ai_socktype = SOCK_STREAM;
  addrinfo* entries = nullptr;
  if (::getaddrinfo(name.host.c_str(), name.port.c_str(), &hints, &entries) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(entries, ::freeaddrinfo);
  std::set<std::string> targets;
  for (const addrinfo* entry = entries; entry != nullptr; entry = entry->ai_next) {
    std::array<char, NI_MAXHOST> host{};
    ::getnameinfo(entry->ai_addr, entry->ai_addrlen, host.data(), host.size(), nullptr, 0,
                  NI_NUMERICHOST);
    targets.insert(entry->ai_family == AF_INET
                       ? absl::StrCat("ipv4:", host.data(), ":", name.port)
                       : absl::StrCat("ipv6:[", host.data(), "]:", name.port));
  }
  return {targets.begin(), targets.end()};
}

std::vector<std::string> split_address_list(const std::string& address) {
  if (!address.starts_with("ipv4:") && !address.starts_with("ipv6:")) return {address};
  const std::size_t scheme_size = address.find(':') + 1;
  std::vector<std::string> targets = absl::StrSplit(address.substr(scheme_size), ',');
  for (std::string& target : targets) target.insert(0, address, 0, scheme_size);
  return targets;
}

}  // namespace pcqa::client
