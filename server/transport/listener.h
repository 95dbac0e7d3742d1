#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/config/address.h"
#include "server/config/settings.h"
#include "server/transport/call.h"

namespace pcqa::server {

// The server's gRPC ports. Each call gets a thread, which mostly waits: computation runs on
// the worker pool.
class Listener {
 public:
  // `serve` must finish the call. Throws std::runtime_error if a port cannot be opened.
  Listener(const Address& address, const Settings& settings, std::function<void(Call&)> serve);

  // Takes no more calls, and waits for the open ones. After the drain timeout it interrupts
  // them.
  ~Listener();

  // These addresses contain the bound ports.
  const std::string& get_address() const;
  const std::string& get_health_address() const;

  // Makes health checks say NOT_SERVING.
  void set_not_ready();

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace pcqa::server
