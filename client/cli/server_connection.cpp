#include "client/cli/server_connection.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpc/support/log.h>

#include <cstdlib>
#include <vector>

#include "client/cli/private_server.h"

namespace pcqa::cli {
namespace {

std::unique_ptr<PrivateServer> start_private_server(const ServiceFlags& flags) {
  if (!flags.connection.address.empty()) {
    if (flags.models_directory.empty() && flags.device.empty()) return nullptr;
    throw client::InputError(std::string(flags.device.empty() ? "--models" : "--device") +
                             " is for a private server; give it to the pcqa-server at " +
                             flags.connection.address);
  }
  // A slow pipe or a suspended run keeps nobody else waiting.
  std::vector<std::string> arguments{"--stall-timeout=100h", "--idle-timeout=100h"};
  if (flags.threads > 0) arguments.push_back("--threads=" + std::to_string(flags.threads));
  if (!flags.models_directory.empty()) arguments.push_back("--models=" + flags.models_directory);
  if (!flags.device.empty()) arguments.push_back("--device=" + flags.device);
  return std::make_unique<PrivateServer>(arguments);
}

// Settings of the whole process, which a library must leave to the program.
void prepare_grpc() {
  // Its log would repeat our one-line errors, at length.
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
  // Debian's Abseil otherwise checks the order of all locks, which is meant for debugging.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Never undone: the program ends without waiting for gRPC's threads.
  grpc_init();
}

client::Client create_client(const PrivateServer* private_server, const ServiceFlags& flags) {
  prepare_grpc();
  if (private_server == nullptr) return client::Client(flags.connection);
  client::ConnectionOptions options;
  options.address = private_server->address();
  options.timeout = flags.connection.timeout;
  options.reconnect_timeout = client::Seconds(1);  // Nobody restarts it.
  return client::Client(options);
}

}  // namespace

ServerConnection::ServerConnection(const ServiceFlags& flags)
    : private_server_(start_private_server(flags)),
      client_(*new client::Client(create_client(private_server_.get(), flags))) {
  // Only now, so that the two programs start up side by side.
  if (private_server_) private_server_->wait_until_ready();
}

ServerConnection::~ServerConnection() = default;

}  // namespace pcqa::cli
