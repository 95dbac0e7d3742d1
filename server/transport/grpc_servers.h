#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <memory>
#include <string>

#include "server/config/address.h"
#include "server/config/settings.h"

namespace pcqa::server {

struct BoundServer {
  std::unique_ptr<grpc::Server> server;
  std::string address;  // With the real port.
};

// These throw std::runtime_error if they cannot listen.

// Adds TLS, limits and health to the services that `builder` has, and starts them.
BoundServer start_main_server(grpc::ServerBuilder& builder, const Address& address,
                              const Settings& settings);

// A server of its own, because a second port on the main one would offer scoring without TLS.
BoundServer start_health_server(const Address& address);

}  // namespace pcqa::server
