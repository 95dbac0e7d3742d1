#pragma once

#include <grpcpp/impl/service_type.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/byte_buffer.h>

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>

#include "server/transport/call.h"

namespace pcqa::server {

// Each tag in the completion queue is one of these, made with `new`. It takes gRPC's "ok".
using Completion = std::function<void(bool)>;

// Registers every method as a stream of raw bytes each way, which on the wire covers the unary ones
// too. So no message is read before its caller is authenticated and has a call slot.
class RawService : public grpc::Service {
 public:
  RawService();

  using grpc::Service::RequestAsyncBidiStreaming;

 private:
  std::array<std::string, kMethodNames.size()> paths_;
};

// Blocking operations on top of gRPC's asynchronous ones. gRPC's own blocking read has no timeout,
// and cannot be ended with a status.
class GrpcCall final : public Call, public std::enable_shared_from_this<GrpcCall> {
 public:
  GrpcCall(Method method, Duration stall_timeout);

  // Asks for the method's next call. `arrived` gets false if the server shuts down first.
  void accept(RawService& service, grpc::ServerCompletionQueue& queue, Completion arrived);

  const std::string& id() const override { return id_; }
  Method method() const override { return method_; }
  std::string peer() const override { return context_.peer(); }
  std::string_view authorization() const override;
  bool wait_for_message(Duration timeout) override;
  void set_silence_handler(std::function<void(Duration)> handler) override;
  void start_heartbeats() override;
  std::optional<ByteSlices> take_message() override;
  void write(const std::string& message) override;
  void interrupt(const RequestError& reason) override;
  std::stop_token stop_token() const override { return stop_.get_token(); }
  std::optional<RequestError> finish(const std::optional<RequestError>& error) override;

  // Does nothing unless heartbeats have started and no write is pending. Never blocks.
  void send_heartbeat();

 private:
  enum class OperationState { kNone, kPending, kSucceeded, kFailed };

  bool accepts_control_messages() const;
  bool try_send_status_message(const RequestError& error);
  void complete_operation(OperationState& operation, bool ok);
  void start_read();
  void start_write(const std::string& message);
  // A tag that keeps this call alive, and stores the result in `operation`.
  Completion* make_tag(OperationState& operation);
  OperationState wait_for_operation(const OperationState& operation, Duration timeout,
                                    const std::stop_token& stop = {});

  const Method method_;
  const Duration stall_timeout_;
  const std::string id_;
  grpc::ServerContext context_;
  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context_};
  grpc::ByteBuffer incoming_;
  std::vector<grpc::Slice> slices_;
  bool read_started_ = false;
  std::stop_source stop_;
  std::function<void(Duration)> silence_handler_;

  std::mutex write_mutex_;  // Serializes writes, heartbeats and the status.
  bool sends_heartbeats_ = false;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  OperationState read_ = OperationState::kNone;
  OperationState write_ = OperationState::kNone;
  OperationState finish_ = OperationState::kNone;
  OperationState done_ = OperationState::kPending;  // The call as a whole.
  std::optional<RequestError> interruption_;
};

}  // namespace pcqa::server
