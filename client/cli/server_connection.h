#pragma once

#include <memory>
#include <string>

#include "client/library/client.h"

namespace pcqa::cli {

class PrivateServer;

// The flags that choose a server.
struct ServiceFlags {
  client::ConnectionOptions connection;  // Without an address, a private server is started.
  int threads = 0;                       // For a private server; 0 leaves the choice to it.
  std::string models_directory;          // For a private server.
  std::string device;                    // For a private server. Empty for the CPU.
};

// The server that the flags name, or else a private one that lives as long as this object. The
// connection is left for the end of the program to close, which does not wait for gRPC's threads.
class ServerConnection {
 public:
  explicit ServerConnection(const ServiceFlags& flags);
  ~ServerConnection();

  const client::Client& client() const { return client_; }

 private:
  std::unique_ptr<PrivateServer> private_server_;
  const client::Client& client_;
};

}  // namespace pcqa::cli
