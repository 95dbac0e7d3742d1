#pragma once

#include <optional>
#include <string>
#include <vector>

// Parsing and resolution of gRPC targets.
namespace pcqa::client {

// Whether `address` is a Unix socket or lists only loopback addresses. Unknown forms give false.
bool is_local_address(const std::string& address);

struct HostAndPort {
  std::string host;
  std::string port;
};

// Returns the host name in "NAME:PORT" or "dns:///NAME:PORT", or nullopt for any other target.
std::optional<HostAndPort> parse_host_name(const std::string& address);

// Returns a target for each address of `name`, or none if it cannot be resolved. It may block.
std::vector<std::string> resolve_host_name(const HostAndPort& name);

// Returns a target for each entry of an "ipv4:" or "ipv6:" list, and otherwise `address` itself.
std::vector<std::string> split_address_list(const std::string& address);

}  // namespace pcqa::client
