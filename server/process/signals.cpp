#include "server/process/signals.h"

#include <cstdlib>
#include <ctime>

namespace pcqa::server {
namespace {

// The kernel discards a signal whose default action would end process 1, as in a container.
void terminate_process(int signal_number) {
  std::raise(signal_number);
  std::_Exit(128 + signal_number);
}

}  // namespace

StopSignals::StopSignals() {
  // A closed log or parent must not kill the server.
  std::signal(SIGPIPE, SIG_IGN);
  sigemptyset(&signals_);
  sigaddset(&signals_, SIGTERM);
  sigaddset(&signals_, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

bool StopSignals::wait(std::chrono::seconds timeout) const {
  const timespec interval{.tv_sec = timeout.count(), .tv_nsec = 0};
  if (sigtimedwait(&signals_, nullptr, &interval) < 0) return false;
  struct sigaction action{};
  action.sa_handler = terminate_process;
  action.sa_flags = SA_RESETHAND | SA_NODEFER;
  sigaction(SIGTERM, &action, nullptr);
  sigaction(SIGINT, &action, nullptr);
  pthread_sigmask(SIG_UNBLOCK, &signals_, nullptr);
  return true;
}

}  // namespace pcqa::server
