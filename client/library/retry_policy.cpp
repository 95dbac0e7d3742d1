#include "client/library/retry_policy.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <random>
#include <utility>

#include "client/library/call.h"
#include "client/library/errors.h"

namespace pcqa::client {
namespace {

constexpr Seconds kMaxBackoff{2};
constexpr Seconds kMinReconnectInterval{0.05};

// A request that is in flight whenever a server or its device fails may be the cause, and must not
// crash every replica in turn. A rolling restart costs a request one or two.
constexpr int kMaxServerFailures = 12;

std::string format_seconds(Seconds time) { return absl::StrCat(time.count(), " s"); }

// gRPC wraps the cause in "failed to connect to all addresses; last error: UNKNOWN: ...".
std::string describe_connection_error(const Call& call, bool tls) {
  const std::string message = call.status().error_message();
  const auto contains = [&](const char* text) { return message.contains(text); };
  if (call.has_http_error()) return "a proxy ended the call (" + message + ")";
  if (contains("Failed to create")) return "its address, or a certificate or key, is not valid";
  if (contains("DNS resolution failed")) return "its name cannot be resolved";
  if (contains("Ssl handshake failed") || contains("is not in peer certificate")) {
    return "the TLS handshake failed; check --tls-ca and --tls-server-name, and that it uses TLS";
  }
  if (contains("Socket closed") || contains("reset by peer") || contains("Broken pipe")) {
    return tls ? "it closed the connection; it may require a client certificate that it trusts"
               : "it closed the connection; it may require TLS";
  }
  const std::size_t colon = message.rfind(": ");
  return colon == std::string::npos ? message : message.substr(colon + 2);
}

}  // namespace

std::string describe_timeout(Seconds timeout) {
  return "gave no answer within " + format_seconds(timeout) + " (--timeout)";
}

Seconds get_max_reconnect_delay(Seconds outage) {
  return std::max(outage / 4, kMinReconnectInterval);
}

void RetryPolicy::handle_failed_call(const Call& call) {
  const ConnectionOptions& options = connection_.options();
  if (call.has_timed_out()) {
    const std::string description = describe_timeout(options.timeout);
    if (call.has_reached_server()) throw TimeoutError(describe_server() + description);
    throw_server_error(description);
  }
  const std::string reason = call.status().error_message();
  switch (call.status().error_code()) {
    case grpc::INVALID_ARGUMENT:
      throw InputError(reason);
    case grpc::DEADLINE_EXCEEDED:  // The server closed a silent or slow stream.
      if (reason.contains("upload stalled") && !call.has_waited_for_input())
        connection_.mark_link_slow();
      return handle_busy(reason);
    case grpc::RESOURCE_EXHAUSTED:
      return handle_busy(reason);
    case grpc::UNAVAILABLE:
    case grpc::CANCELLED:
    case grpc::UNKNOWN:  // Some broken connections end so.
    case grpc::OK:       // The server closed the call with clouds unanswered.
      return handle_disconnect(call);
    case grpc::UNAUTHENTICATED:
    case grpc::PERMISSION_DENIED:
      throw_server_error((options.token_file.empty() ? "requires a token (--token-file): "
                                                     : "refused the token: ") +
                         reason);
    case grpc::UNIMPLEMENTED:
      throw_server_error("is not a pcqa server");
    default:
      // nginx resets the stream when it loses the server, which gRPC reports as INTERNAL.
      if (call.has_http_error()) return handle_disconnect(call);
      throw_server_error("failed: " + reason);
  }
}

void RetryPolicy::handle_busy(const std::string& reason) {
  last_contact_ = Clock::now();
  const Seconds timeout = connection_.options().timeout;
  if (!busy_since_) busy_since_ = last_contact_;
  const Seconds remaining = timeout - (last_contact_ - *busy_since_);
  if (remaining <= Seconds::zero())
    throw_server_error("was still busy after " + format_seconds(timeout) + ": " + reason);
  back_off(remaining);
}

void RetryPolicy::handle_device_error(const std::string& reason) {
  count_server_failure(reason);
  handle_busy(reason);
}

void RetryPolicy::count_server_failure(const std::string& reason) {
  if (++server_failure_count_ < kMaxServerFailures) return;
  throw_server_error(absl::StrCat("aborted this request ", kMaxServerFailures, " times: ", reason));
}

void RetryPolicy::handle_disconnect(const Call& call) {
  const ConnectionOptions& options = connection_.options();
  const bool is_first_failure = !std::exchange(has_failed_before_, true);
  if (call.has_reached_server() || (call.was_started() && is_first_failure))
    last_contact_ = Clock::now();
  if (call.has_reached_server()) count_server_failure(call.status().error_message());
  const bool was_reached = connection_.was_reached();
  const Seconds limit = was_reached ? options.reconnect_timeout : options.connect_timeout;
  const Seconds outage = Clock::now() - last_contact_;
  const Seconds remaining = limit - outage;
  if (remaining <= Seconds::zero()) {
    throw_server_error(
        (was_reached ? "was lost, and did not return within " : "could not be reached within ") +
        format_seconds(limit) + ": " + describe_connection_error(call, options.tls));
  }
  const Seconds interval =
      call.has_reached_server() ? kMaxBackoff : get_max_reconnect_delay(outage);
  back_off(std::min(remaining, interval));
}

void RetryPolicy::back_off(Seconds max_duration) {
  // Jitter keeps clients that were rejected together from retrying together.
  std::random_device random;
  const double jitter = std::uniform_real_distribution(0.25, 1.0)(random);
  cancellation_.sleep_for(std::min(backoff_limit_ * jitter, max_duration));
  backoff_limit_ = std::min(2 * backoff_limit_, kMaxBackoff);
}

std::string RetryPolicy::describe_server() const {
  return "the server at " + connection_.options().address + " ";
}

void RetryPolicy::throw_server_error(const std::string& description) const {
  throw ServerError(describe_server() + description);
}

}  // namespace pcqa::client
