#include "server/process/parent_monitor.h"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <stdexcept>
#include <thread>
#include <utility>

#include "server/logging/log.h"

namespace pcqa::server {
namespace {

void remove_socket(const std::filesystem::path& socket_path) {
  unlink(socket_path.c_str());
  rmdir(socket_path.parent_path().c_str());
}

void wait_for_end_of_file(int descriptor) {
  char byte = 0;
  while (TEMP_FAILURE_RETRY(read(descriptor, &byte, 1)) > 0) {
  }
}

}  // namespace

ParentMonitor::ParentMonitor(int descriptor, std::filesystem::path socket_path)
    : socket_path_(std::move(socket_path)) {
  flush_log();
  if (write(descriptor, "\n", 1) < 0 && errno == EBADF) {
    throw std::runtime_error("--parent-fd is not an open socket");
  }
  std::thread([descriptor, path = socket_path_] {
    wait_for_end_of_file(descriptor);
    remove_socket(path);
    flush_log();
    std::_Exit(EXIT_SUCCESS);
  }).detach();
}

ParentMonitor::~ParentMonitor() { remove_socket(socket_path_); }

}  // namespace pcqa::server
