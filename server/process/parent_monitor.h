#pragma once

#include <filesystem>

namespace pcqa::server {

// Ties a private server to the process that started it, through one end of a socket pair.
class ParentMonitor {
 public:
  // Tells the parent that the server is ready. From now on, the process exits as soon as the
  // parent's end closes. Throws std::runtime_error if `descriptor` is not open.
  ParentMonitor(int descriptor, std::filesystem::path socket_path);

  // Both this destructor and that exit remove the server's Unix socket, and its directory if that
  // is then empty.
  ~ParentMonitor();

 private:
  std::filesystem::path socket_path_;  // Empty for a TCP port.
};

}  // namespace pcqa::server
