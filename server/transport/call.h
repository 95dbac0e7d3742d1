#pragma once

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "server/clock.h"
#include "server/method.h"
#include "server/request_error.h"

namespace pcqa::server {

// One message's bytes, as views into the network buffers.
using ByteSlices = std::vector<std::string_view>;

// One call of any method, as a stream of serialised messages each way. One thread may read while
// another writes. Waiting and writing throw Cancelled once the call is interrupted.
class Call {
 public:
  virtual ~Call() = default;

  virtual const std::string& id() const = 0;
  virtual Method method() const = 0;
  virtual std::string peer() const = 0;
  // The "authorization" metadata, or nothing.
  virtual std::string_view authorization() const = 0;

  // Whether the next message, or the end of the caller's side, arrives within `timeout`.
  virtual bool wait_for_message(Duration timeout) = 0;

  // wait_for_message() calls `handler` ten times a second with the time that it has waited so far.
  // The handler may throw.
  virtual void set_silence_handler(std::function<void(Duration)> handler) = 0;

  // If the caller's metadata requests control messages, sends a heartbeat now and then
  // periodically. A heartbeat is an empty message.
  virtual void start_heartbeats() = 0;

  // Returns the message, valid until the next wait, or nullopt if the caller has closed its side.
  virtual std::optional<ByteSlices> take_message() = 0;

  // Interrupts the call if the caller leaves the message unread for the stall timeout.
  virtual void write(const std::string& message) = 0;

  // Stops the call's waits and computation, from any thread. The first reason is the one
  // reported. The caller's cancellation and deadline do this too.
  virtual void interrupt(const RequestError& reason) = 0;
  virtual std::stop_token stop_token() const = 0;

  // Sends the status. Returns the call's final error, in which an interruption takes precedence.
  virtual std::optional<RequestError> finish(const std::optional<RequestError>& error) = 0;
};

}  // namespace pcqa::server
