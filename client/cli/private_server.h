#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "client/library/file_descriptor.h"

namespace pcqa::cli {

// A pcqa-server for this process alone, on a socket that other users cannot open. It watches a
// socket to this process, and so ends with it even after SIGKILL.
class PrivateServer {
 public:
  // Starts the program that is beside this one, or else the one on PATH. Does not wait for
  // it.
  explicit PrivateServer(std::vector<std::string> arguments);
  PrivateServer(const PrivateServer&) = delete;
  PrivateServer& operator=(const PrivateServer&) = delete;
  ~PrivateServer();

  std::string address() const { return "unix:" + (directory_ / "socket").string(); }

  // Throws if the server exits instead.
  void wait_until_ready();

 private:
  void remove_directory() const;

  std::filesystem::path directory_;
  client::FileDescriptor parent_socket_;
  pid_t process_ = 0;
};

}  // namespace pcqa::cli
