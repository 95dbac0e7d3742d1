#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "client/library/connection.h"

namespace pcqa::client {

class Call;

// Handles the failed attempts to get one answer: each handler either sleeps, with exponential
// back-off and jitter, or throws InputError or ServerError.
class RetryPolicy {
 public:
  RetryPolicy(Connection& connection, const Cancellation& cancellation)
      : connection_(connection), cancellation_(cancellation) {}

  // Handles a call that ended or timed out without the answer.
  void handle_failed_call(const Call& call);

  // These handle an answer with a retryable error.
  void handle_busy(const std::string& reason);
  void handle_device_error(const std::string& reason);

  // Excludes the time so far from the busy timeout: the client was waiting for its own input.
  void reset_busy_timer() { busy_since_.reset(); }

 private:
  void handle_disconnect(const Call& call);
  void count_server_failure(const std::string& reason);
  void back_off(Seconds max_duration);
  std::string describe_server() const;
  [[noreturn]] void throw_server_error(const std::string& description) const;

  Connection& connection_;
  const Cancellation& cancellation_;
  Clock::time_point last_contact_ = Clock::now();
  std::optional<Clock::time_point> busy_since_;
  Seconds backoff_limit_{0.05};
  int server_failure_count_ = 0;
  bool has_failed_before_ = false;
};

// Returns "gave no answer within 30 s (--timeout)", or the like.
std::string describe_timeout(Seconds timeout);

// The longest delay between two connection attempts once no server has answered for `outage`. A
// server that is starting is thus found within a quarter of the time that it took.
Seconds get_max_reconnect_delay(Seconds outage);

}  // namespace pcqa::client
