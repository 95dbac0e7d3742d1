#pragma once

#include <functional>
#include <memory>
#include <string>

namespace pcqa::server {

// Serves GET /metrics on a thread of its own. It stands in for prometheus::Exposer, whose HTTP
// server Debian builds without IPv6.
class MetricsEndpoint {
 public:
  // `address` is "NUMERIC_HOST:PORT". Throws std::runtime_error if it cannot listen there.
  MetricsEndpoint(const std::string& address, std::function<std::string()> render_metrics);
  ~MetricsEndpoint();

  int get_port() const;

 private:
  class Server;
  std::unique_ptr<Server> server_;
};

}  // namespace pcqa::server
