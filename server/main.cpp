#include <cstdlib>
#include <iostream>

#include "core/cuda/open_backend.h"
#include "server/logging/log.h"
#include "server/run_server.h"

int main(int argc, char** argv) {
  namespace server = pcqa::server;
  try {
    const auto settings = server::read_settings(argc, argv);
    return settings ? server::run_server(*settings, pcqa::open_compute_backend) : EXIT_SUCCESS;
  } catch (const std::exception& error) {
    server::flush_log();
    std::cerr << "pcqa-server: " << error.what() << '\n';
    return server::kStartupErrorStatus;
  }
}
