#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace pcqa::server {

// The final status of a request.
enum class RequestStatus {
  kOk,
  kBadInput,
  kOverLimit,
  kBusy,
  kUnavailable,
  kTimeout,
  kCancelled,
  kUnauthenticated,
  kInternal,
  kComputeTimeout,
  kDeviceError,
};

// Values of the `outcome` label in logs and metrics, in the order of RequestStatus.
inline constexpr std::array<std::string_view, 11> kStatusNames = {
    "ok",          "bad_input",       "over_limit",  "busy",
    "unavailable", "timeout",         "cancelled",   "unauthenticated",
    "internal",    "compute_timeout", "device_error"};

// The error of a failed request. Its message is safe to send and to log.
class RequestError : public std::runtime_error {
 public:
  RequestError(RequestStatus status, std::string_view message, std::uint64_t declare_points = 0);

  // Classifies the exception being handled. The message starts with `file`, if there is one.
  static RequestError from_current_exception(std::string_view file = {});

  static RequestError make_shutdown_error() {
    return {RequestStatus::kUnavailable, "the server is shutting down"};
  }

  static RequestError make_no_memory_error(std::uint64_t declare_points = 0) {
    return {RequestStatus::kBusy, "the server is busy: it has no memory for this cloud now",
            declare_points};
  }

  RequestStatus status() const { return status_; }
  // See Error.declare_points in service.proto.
  std::uint64_t declare_points() const { return declare_points_; }

 private:
  RequestStatus status_;
  std::uint64_t declare_points_;
};

// Returns `text` as one line of valid UTF-8, with its middle elided if it exceeds `max_bytes`.
std::string sanitize_message(std::string_view text, std::size_t max_bytes);

}  // namespace pcqa::server
