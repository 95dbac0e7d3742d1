#include "server/transport/grpc_call.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "server/admission/memory_plan.h"
#include "server/config/units.h"
#include "server/process/instance_id.h"

namespace pcqa::server {
namespace {

// Sending a status takes longer only if the connection is dead, and then nobody waits for it.
constexpr auto kFinishTimeout = std::chrono::milliseconds(500);

constexpr auto kStatusMessageTimeout = std::chrono::milliseconds(500);
constexpr auto kSilencePollInterval = std::chrono::milliseconds(100);

RequestError make_cancellation_error() {
  return {RequestStatus::kCancelled,
          "the caller cancelled or disconnected, or its deadline passed"};
}

grpc::StatusCode to_status_code(RequestStatus status) {
  switch (status) {
    case RequestStatus::kOk:
      return grpc::OK;
    case RequestStatus::kBadInput:
    case RequestStatus::kOverLimit:
    case RequestStatus::kComputeTimeout:  // Callers retry DEADLINE_EXCEEDED.
      return grpc::INVALID_ARGUMENT;
    case RequestStatus::kBusy:
      return grpc::RESOURCE_EXHAUSTED;
    case RequestStatus::kUnavailable:
    case RequestStatus::kDeviceError:
      return grpc::UNAVAILABLE;
    case RequestStatus::kTimeout:
      return grpc::DEADLINE_EXCEEDED;
    case RequestStatus::kCancelled:
      return grpc::CANCELLED;
    case RequestStatus::kUnauthenticated:
      return grpc::UNAUTHENTICATED;
    case RequestStatus::kInternal:
      break;
  }
  return grpc::INTERNAL;
}

}  // namespace

RawService::RawService() {
  for (std::size_t i = 0; i < paths_.size(); ++i) {
    paths_[i] = fmt::format("/{}/{}", kServiceName, kMethodNames[i]);
    AddMethod(new grpc::internal::RpcServiceMethod(
        paths_[i].c_str(), grpc::internal::RpcMethod::BIDI_STREAMING, nullptr));
  }
}

GrpcCall::GrpcCall(Method method, Duration stall_timeout)
    : method_(method), stall_timeout_(stall_timeout), id_(generate_call_id()) {
  context_.AddInitialMetadata("x-request-id", id_);
}

void GrpcCall::accept(RawService& service, grpc::ServerCompletionQueue& queue, Completion arrived) {
  auto* done = new Completion([self = shared_from_this()](bool /*ok*/) {
    if (self->context_.IsCancelled()) self->interrupt(make_cancellation_error());
    self->complete_operation(self->done_, true);
  });
  context_.AsyncNotifyWhenDone(done);
  service.RequestAsyncBidiStreaming(std::to_underlying(method_), &context_, &stream_, &queue,
                                    &queue,
                                    new Completion([done, arrived = std::move(arrived)](bool ok) {
                                      // gRPC never delivers `done` for a call that did not start.
                                      if (!ok) delete done;
                                      arrived(ok);
                                    }));
}

std::string_view GrpcCall::authorization() const {
  const auto entry = context_.client_metadata().find("authorization");
  if (entry == context_.client_metadata().end()) return {};
  return {entry->second.data(), entry->second.size()};
}

bool GrpcCall::wait_for_message(Duration timeout) {
  slices_.clear();
  start_read();
  const Clock::time_point start = Clock::now();
  for (Duration silence{};;) {
    const Duration step = std::min<Duration>(timeout - silence, kSilencePollInterval);
    const OperationState read = wait_for_operation(read_, step, stop_token());
    if (stop_.stop_requested()) throw Cancelled();
    if (read != OperationState::kPending) return true;
    silence = Clock::now() - start;
    if (silence >= timeout) return false;
    if (silence_handler_) silence_handler_(silence);
  }
}

void GrpcCall::set_silence_handler(std::function<void(Duration)> handler) {
  silence_handler_ = std::move(handler);
}

void GrpcCall::start_heartbeats() {
  if (!accepts_control_messages()) return;
  const std::lock_guard lock(write_mutex_);
  sends_heartbeats_ = true;
  start_write("");
}

void GrpcCall::send_heartbeat() {
  const std::unique_lock lock(write_mutex_, std::try_to_lock);
  if (lock && sends_heartbeats_ && wait_for_operation(write_, {}) == OperationState::kSucceeded) {
    start_write("");
  }
}

std::optional<ByteSlices> GrpcCall::take_message() {
  if (wait_for_operation(read_, {}) != OperationState::kSucceeded) return std::nullopt;
  read_started_ = false;
  if (!incoming_.Dump(&slices_).ok()) throw std::runtime_error("a message has no bytes");
  const bool may_read_ahead = incoming_.Length() <= kReadAheadBytes;
  incoming_.Clear();
  // gRPC lets a message in only while a read is pending, so the caller would otherwise sit idle.
  if (may_read_ahead) start_read();
  ByteSlices slices;
  slices.reserve(slices_.size());
  for (const grpc::Slice& slice : slices_) {
    slices.emplace_back(reinterpret_cast<const char*>(slice.begin()), slice.size());
  }
  return slices;
}

void GrpcCall::write(const std::string& message) {
  if (stop_.stop_requested()) throw Cancelled();
  const std::lock_guard lock(write_mutex_);
  // A heartbeat may be pending.
  OperationState write = wait_for_operation(write_, stall_timeout_, stop_token());
  if (write != OperationState::kPending) {
    start_write(message);
    write = wait_for_operation(write_, stall_timeout_, stop_token());
  }
  if (write == OperationState::kSucceeded) return;
  interrupt(write == OperationState::kFailed
                ? make_cancellation_error()
                : RequestError(RequestStatus::kTimeout, "the caller left an answer unread for " +
                                                            format_duration(stall_timeout_)));
  throw Cancelled();
}

void GrpcCall::interrupt(const RequestError& reason) {
  {
    const std::lock_guard lock(mutex_);
    if (!interruption_) interruption_ = reason;
  }
  stop_.request_stop();
}

std::optional<RequestError> GrpcCall::finish(const std::optional<RequestError>& error) {
  std::optional<RequestError> final_error = error;
  if (const std::lock_guard lock(mutex_); error && interruption_) final_error = interruption_;

  const std::lock_guard write_lock(write_mutex_);
  sends_heartbeats_ = false;
  // A status cannot overtake a message that the caller has not taken.
  if (wait_for_operation(write_, kFinishTimeout) == OperationState::kPending) {
    context_.TryCancel();
    return final_error;
  }
  const bool sent_early = final_error && try_send_status_message(*final_error);
  stream_.Finish(final_error
                     ? grpc::Status(to_status_code(final_error->status()), final_error->what())
                     : grpc::Status::OK,
                 make_tag(finish_));
  // A lost caller looks like one that closed its side, until something is sent to it.
  const bool caller_is_gone =
      wait_for_operation(finish_, kFinishTimeout) == OperationState::kFailed;
  return caller_is_gone && final_error && !sent_early ? make_cancellation_error() : final_error;
}

bool GrpcCall::accepts_control_messages() const {
  return context_.client_metadata().contains("pcqa-control-messages");
}

// gRPC resets the stream right after a status that precedes the end of the upload, and HAProxy then
// discards that status. So the status first goes out as a message, on which the caller ends the
// call.
bool GrpcCall::try_send_status_message(const RequestError& error) {
  if (!accepts_control_messages() || error.status() == RequestStatus::kCancelled) return false;
  start_write(std::string{'\0', static_cast<char>(to_status_code(error.status()))} + error.what());
  wait_for_operation(done_, kStatusMessageTimeout);
  if (wait_for_operation(write_, kFinishTimeout) == OperationState::kPending) context_.TryCancel();
  return wait_for_operation(write_, {}) == OperationState::kSucceeded;
}

void GrpcCall::start_read() {
  if (!std::exchange(read_started_, true)) stream_.Read(&incoming_, make_tag(read_));
}

void GrpcCall::start_write(const std::string& message) {
  const grpc::Slice slice(message);
  stream_.Write(grpc::ByteBuffer(&slice, 1), make_tag(write_));
}

Completion* GrpcCall::make_tag(OperationState& operation) {
  const std::lock_guard lock(mutex_);
  operation = OperationState::kPending;
  return new Completion([self = shared_from_this(), &operation](bool ok) {
    self->complete_operation(operation, ok);
  });
}

void GrpcCall::complete_operation(OperationState& operation, bool ok) {
  {
    const std::lock_guard lock(mutex_);
    operation = ok ? OperationState::kSucceeded : OperationState::kFailed;
  }
  changed_.notify_all();
}

GrpcCall::OperationState GrpcCall::wait_for_operation(const OperationState& operation,
                                                      Duration timeout,
                                                      const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, stop, timeout, [&] { return operation != OperationState::kPending; });
  return operation;
}

}  // namespace pcqa::server
