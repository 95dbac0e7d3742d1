#include "client/library/call.h"

#include <google/protobuf/message.h>
#include <grpcpp/channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/impl/codegen/proto_utils.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>
#include <utility>

#include "client/library/errors.h"

namespace pcqa::client {
namespace {

// The server sends a heartbeat every 2 s.
constexpr Seconds kHeartbeatTimeout{15};
// A poll that took longer than this was not running: the process was suspended or starved.
constexpr Seconds kMaxPollDuration{1};
constexpr std::size_t kMaxStatusMessageBytes = 4096;

std::chrono::system_clock::time_point to_deadline(Seconds timeout) {
  return std::chrono::system_clock::now() +
         std::chrono::duration_cast<std::chrono::nanoseconds>(timeout);
}

// A status message is a zero byte, with which no protobuf message starts, the code and the text.
std::optional<grpc::Status> parse_status_message(const grpc::ByteBuffer& message) {
  grpc::Slice slice;
  if (message.Length() < 2 || message.Length() > kMaxStatusMessageBytes ||
      !message.DumpToSingleSlice(&slice).ok() || *slice.begin() != 0) {
    return std::nullopt;
  }
  return grpc::Status(static_cast<grpc::StatusCode>(slice.begin()[1]),
                      std::string(slice.begin() + 2, slice.end()));
}

}  // namespace

// Everything that a pending gRPC operation refers to.
struct Call::Stream {
  // Returns whether all operations ended within `timeout`. Requires queue.Shutdown().
  bool drain(Seconds timeout) {
    void* tag = nullptr;
    bool ok = false;
    grpc::CompletionQueue::NextStatus event{};
    while ((event = queue.AsyncNext(&tag, &ok, to_deadline(timeout))) ==
           grpc::CompletionQueue::GOT_EVENT) {
    }
    return event == grpc::CompletionQueue::SHUTDOWN;
  }

  grpc::CompletionQueue queue;
  grpc::ClientContext context;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> rpc;
  grpc::ByteBuffer incoming;
  grpc::Status status;
};

Call::Call(Connection& connection, const Cancellation& cancellation, const std::string& method)
    : connection_(connection),
      cancellation_(cancellation),
      expects_heartbeats_(connection.expects_heartbeats()) {
  const std::string token = connection.get_token();
  channel_ = connection.channels().acquire(cancellation);
  if (!channel_) {
    finish({grpc::UNAVAILABLE, "DNS resolution failed"});
    return;
  }
  stream_ = std::make_unique<Stream>();
  if (!token.empty()) stream_->context.AddMetadata("authorization", "Bearer " + token);
  stream_->context.AddMetadata("pcqa-control-messages", "1");
  stream_->rpc =
      grpc::GenericStub(channel_->channel)
          .PrepareCall(&stream_->context, "/pcqa.v1.QualityService/" + method, &stream_->queue);
  stream_->rpc->StartCall(get_tag(Operation::kStart));
}

Call::~Call() {
  if (!channel_) return;
  if (finished_ && status_.ok()) {
    connection_.channels().release(std::move(*channel_));
  } else {
    // The connection is closed, because a proxy may still be blocked on the rest of the upload.
    stream_->context.TryCancel();
    if (status_.error_code() == grpc::UNAVAILABLE)
      connection_.channels().mark_failed(channel_->target);
  }
  stream_->queue.Shutdown();
  if (stream_->drain(kPollInterval)) return;
  // Cancellation does not end a write to a full socket.
  std::thread([stream = std::move(stream_)] {
    while (!stream->drain(kHeartbeatTimeout)) {
    }
  }).detach();
}

void Call::write(const grpc::ByteBuffer& message) {
  writable_ = false;
  stream_->rpc->Write(message, get_tag(Operation::kWrite));
}

void Call::write(const google::protobuf::Message& message) {
  const grpc::Slice bytes(message.SerializeAsString());
  write(grpc::ByteBuffer(&bytes, 1));
}

void Call::close_writes() {
  writable_ = false;
  closed_ = true;
  stream_->rpc->WritesDone(get_tag(Operation::kWrite));
}

bool Call::receive(google::protobuf::Message& response, const WriteCallback& write_next,
                   Seconds timeout) {
  server_silence_ = {};
  for (Seconds idle_time{}; !has_response_;) {
    if (finished_ || idle_time >= timeout) return false;
    cancellation_.throw_if_requested();
    const bool waits_for_input = writable_ && !write_next();
    waited_for_input_ = waited_for_input_ || waits_for_input;
    const Clock::time_point start = Clock::now();
    const bool has_progressed = poll_operation(waits_for_input ? Seconds::zero() : kPollInterval);
    const Seconds elapsed = std::min<Seconds>(Clock::now() - start, kMaxPollDuration);
    idle_time = has_progressed || waits_for_input ? Seconds::zero() : idle_time + elapsed;
    if (started_ && expects_heartbeats_) server_silence_ += elapsed;
    if (server_silence_ > kHeartbeatTimeout) handle_heartbeat_timeout();
  }
  has_response_ = false;
  if (!grpc::SerializationTraits<google::protobuf::Message>::Deserialize(&stream_->incoming,
                                                                         &response)
           .ok()) {
    throw ServerError("the server at " + connection_.options().address + " is not a pcqa server");
  }
  stream_->rpc->Read(&stream_->incoming, get_tag(Operation::kRead));
  return true;
}

bool Call::has_reached_server() const {
  if (received_message_) return true;
  // A server without heartbeats is silent until it answers. A reused connection may have been
  // closed.
  return started_ && !expects_heartbeats_ && !has_http_error() &&
         !(finished_ && channel_->is_reused);
}

bool Call::has_http_error() const {
  const std::string message = status_.error_message();
  return message.starts_with("Received RST_STREAM") || message.starts_with("Received http2 header");
}

void* Call::get_tag(Operation operation) {
  static std::array tags{Operation::kStart, Operation::kWrite, Operation::kRead,
                         Operation::kFinish};
  return &tags.at(static_cast<std::size_t>(operation));
}

bool Call::poll_operation(Seconds timeout) {
  void* tag = nullptr;
  bool ok = false;
  if (stream_->queue.AsyncNext(&tag, &ok, to_deadline(timeout)) !=
      grpc::CompletionQueue::GOT_EVENT) {
    return false;
  }
  server_silence_ = {};
  switch (*static_cast<Operation*>(tag)) {
    case Operation::kStart:
      writable_ = started_ = ok;
      stream_->rpc->Read(&stream_->incoming, get_tag(Operation::kRead));
      break;
    case Operation::kWrite:
      writable_ = ok && !closed_;
      break;
    case Operation::kRead:
      return complete_read(ok);
    case Operation::kFinish:
      finish(stream_->status);
      break;
  }
  return true;
}

bool Call::complete_read(bool ok) {
  if (!ok) {
    writable_ = false;
    closed_ = true;
    stream_->rpc->Finish(&stream_->status, get_tag(Operation::kFinish));
    return true;
  }
  received_message_ = true;
  connection_.mark_reached();
  if (std::optional<grpc::Status> status = parse_status_message(stream_->incoming)) {
    finish(std::move(*status));
    return true;
  }
  has_response_ = stream_->incoming.Length() > 0;
  if (!has_response_) {
    received_heartbeat_ = true;
    stream_->rpc->Read(&stream_->incoming, get_tag(Operation::kRead));
  }
  // A server that sends heartbeats sends one before its first response.
  expects_heartbeats_ = received_heartbeat_;
  connection_.set_expects_heartbeats(expects_heartbeats_);
  return has_response_;
}

void Call::handle_heartbeat_timeout() {
  // The server is either frozen or of version 0.1.0, and the next call must be able to wait for the
  // latter.
  if (!received_heartbeat_) connection_.set_expects_heartbeats(false);
  finish({grpc::UNAVAILABLE, "it sent no heartbeat for 15 s"});
}

void Call::finish(grpc::Status status) {
  status_ = std::move(status);
  finished_ = true;
  if (has_reached_server()) connection_.mark_reached();
}

}  // namespace pcqa::client
