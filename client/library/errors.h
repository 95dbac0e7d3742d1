#pragma once

#include <stdexcept>
#include <string>

namespace pcqa::client {

// The caller's files or options are invalid, so a retry cannot help. The message is one line.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// No server could be reached in time, or it refused the caller or failed. The message is one line.
class ServerError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// A server accepted the call, but gave no answer within ConnectionOptions::timeout. It may still
// answer other calls.
class TimeoutError : public ServerError {
 public:
  using ServerError::ServerError;
};

// The callback of Client::with_cancellation returned true.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the call was cancelled") {}
};

}  // namespace pcqa::client
