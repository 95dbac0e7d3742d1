#pragma once

#include <csignal>

#include "server/clock.h"

namespace pcqa::server {

// Synchronous handling of SIGTERM and SIGINT. Construct it before any thread starts.
class StopSignals {
 public:
  StopSignals();

  // Whether a signal arrived within `timeout`. A second signal ends the process at once.
  bool wait(std::chrono::seconds timeout) const;

 private:
  sigset_t signals_{};
};

}  // namespace pcqa::server
