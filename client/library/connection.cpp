#include "client/library/connection.h"

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <utility>

#include "client/library/address.h"
#include "client/library/credentials.h"
#include "client/library/errors.h"

namespace pcqa::client {
namespace {

using namespace std::chrono_literals;

// gRPC takes its timeouts as 32-bit milliseconds.
constexpr Seconds kMaxTimeout = 20 * 24h;
constexpr auto kSlowLinkDuration = 10min;

ConnectionOptions normalize_options(ConnectionOptions options) {
  if (options.address.empty()) throw InputError("the server's address is empty");
  if (options.tls_cert_file.empty() != options.tls_key_file.empty()) {
    throw InputError("a client certificate needs both --tls-cert and --tls-key");
  }
  options.tls = options.tls || !options.tls_ca_file.empty() || !options.tls_cert_file.empty() ||
                !options.tls_server_name.empty();
  if (!options.token_file.empty() && !options.tls && !options.insecure &&
      !is_local_address(options.address)) {
    throw InputError("the token would travel to " + options.address +
                     " unencrypted; use --tls or --tls-ca, or allow it with --insecure");
  }
  options.timeout = std::min(options.timeout, kMaxTimeout);
  options.connect_timeout = std::min(options.connect_timeout, options.timeout);
  options.reconnect_timeout = std::min(options.reconnect_timeout, options.timeout);
  return options;
}

}  // namespace

Connection::Connection(ConnectionOptions options)
    : options_(normalize_options(std::move(options))),
      first_token_(options_.token_file.empty() ? "" : read_token(options_.token_file)),
      channels_(options_) {}

std::string Connection::get_token() const {
  // A pipe can be read only once.
  std::error_code missing;
  return std::filesystem::is_regular_file(options_.token_file, missing)
             ? read_token(options_.token_file)
             : first_token_;
}

void Connection::mark_link_slow() { slow_link_until_ = Clock::now() + kSlowLinkDuration; }

Connection::UploadLock Connection::lock_link_if_slow(const Cancellation& cancellation) {
  UploadLock lock(upload_mutex_, std::defer_lock);
  while (Clock::now() < slow_link_until_.load() && !lock.try_lock())
    cancellation.sleep_for(kPollInterval);
  return lock;
}

}  // namespace pcqa::client
