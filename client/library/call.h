#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/status.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "client/library/connection.h"

namespace google::protobuf {
class Message;
}

namespace pcqa::client {

// One attempt at one of the service's methods. It reads while it writes, on the caller's thread.
// Destroying it cancels it.
//
// It asks the server for heartbeats, and ends as UNAVAILABLE if they stop. Unlike HTTP/2 pings they
// do not wait behind an upload, and no proxy generates them.
class Call {
 public:
  // Runs whenever the call can take a message, and may write one or close. Returns false if it has
  // more to send but must wait for input, which does not count against the timeout.
  using WriteCallback = std::function<bool()>;

  Call(Connection& connection, const Cancellation& cancellation, const std::string& method);
  ~Call();

  // Only from a WriteCallback.
  void write(const grpc::ByteBuffer& message);
  void write(const google::protobuf::Message& message);
  void close_writes();

  // Runs `write_next` until a response arrives. Returns false once the call has ended, or after no
  // message was sent or received for `timeout`.
  bool receive(google::protobuf::Message& response, const WriteCallback& write_next,
               Seconds timeout);

  // These say why receive() returned false.
  bool has_timed_out() const { return !finished_; }
  const grpc::Status& status() const { return status_; }
  // Whether the request was sent, to a server or a proxy.
  bool was_started() const { return started_; }
  bool has_reached_server() const;
  // Whether the status comes from the HTTP/2 layer, as a proxy's does, and not from the server.
  bool has_http_error() const;
  bool has_waited_for_input() const { return waited_for_input_; }

  // Once a response has arrived, false means that the server has version 0.1.0.
  bool has_received_heartbeat() const { return received_heartbeat_; }

 private:
  enum class Operation : std::uint8_t { kStart, kWrite, kRead, kFinish };
  struct Stream;

  static void* get_tag(Operation operation);
  // Returns whether a message other than a heartbeat was sent or received.
  bool poll_operation(Seconds timeout);
  bool complete_read(bool ok);
  void finish(grpc::Status status);
  void handle_heartbeat_timeout();

  Connection& connection_;
  const Cancellation& cancellation_;
  std::optional<PooledChannel> channel_;
  std::unique_ptr<Stream> stream_;
  grpc::Status status_;
  Seconds server_silence_{};
  bool started_ = false;
  bool expects_heartbeats_;
  bool received_heartbeat_ = false;
  bool received_message_ = false;
  bool waited_for_input_ = false;
  bool writable_ = false;
  bool closed_ = false;
  bool has_response_ = false;
  bool finished_ = false;
};

}  // namespace pcqa::client
