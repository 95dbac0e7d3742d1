#include "client/library/client.h"

#include <algorithm>
#include <utility>

#include "client/library/call.h"
#include "client/library/file_sender.h"
#include "client/library/retry_policy.h"
#include "client/library/score_stream.h"

namespace pcqa::client {
namespace {

// About 1 MiB of rows, well under gRPC's limit for a message.
constexpr int kValuesPerPredictCall = 1 << 17;

// Calls a method that has one response. `make_write_callback(call)` gives each attempt its
// Call::WriteCallback.
template <typename Response, typename MakeWriteCallback>
Response call_with_retries(Connection& connection, const Cancellation& cancellation,
                           const std::string& method,
                           const MakeWriteCallback& make_write_callback) {
  for (RetryPolicy retry_policy(connection, cancellation);;) {
    Call call(connection, cancellation, method);
    const Call::WriteCallback write_next = make_write_callback(call);
    Response response;
    // After the response, the second round waits for the status.
    bool answered = false;
    while (call.receive(response, write_next, connection.options().timeout)) answered = true;
    if (answered && call.status().ok()) return response;
    retry_policy.handle_failed_call(call);
  }
}

template <typename Response>
Response call_unary(Connection& connection, const Cancellation& cancellation,
                    const std::string& method, const google::protobuf::Message& request) {
  return call_with_retries<Response>(connection, cancellation, method, [&](Call& call) {
    return [&, sent = false]() mutable {
      std::exchange(sent, true) ? call.close_writes() : call.write(request);
      return true;
    };
  });
}

}  // namespace

Client::Client(const ConnectionOptions& options)
    : connection_(std::make_shared<Connection>(options)) {}

Client Client::with_cancellation(std::function<bool()> is_cancelled) const {
  Client copy = *this;
  copy.is_cancelled_ = std::move(is_cancelled);
  return copy;
}

void Client::score(const v1::ScoreOptions& options, const CloudSource& reference,
                   std::span<const CloudSource> distorted, const AnswerHandler& on_answer,
                   const ErrorMapHandler& on_error_map) const {
  ScoreStream(connection_, {is_cancelled_}, options, reference)
      .score(distorted, ScoreStream::StreamLifetime::kClose, on_answer, on_error_map);
}

v1::DescribeResponse Client::describe() const {
  return call_unary<v1::DescribeResponse>(*connection_, {is_cancelled_}, "Describe",
                                          v1::DescribeRequest());
}

v1::InspectResponse Client::inspect(const CloudSource& cloud) const {
  const std::shared_ptr<Upload> upload = Upload::open(cloud);
  return call_with_retries<v1::InspectResponse>(
      *connection_, {is_cancelled_}, "Inspect", [&](Call& call) {
        return [&call, sender = FileSender(upload, connection_->options().compress)]() mutable {
          if (!sender.is_done()) return sender.send_next_message(call);
          call.close_writes();
          return true;
        };
      });
}

v1::PredictResponse Client::predict(const v1::PredictRequest& table) const {
  const int rows_per_call = std::max(1, kValuesPerPredictCall / (table.columns_size() + 1));
  v1::PredictRequest part;
  part.set_model(table.model());
  *part.mutable_columns() = table.columns();
  v1::PredictResponse scores;
  auto row = table.rows().begin();
  do {
    const auto end = row + std::min<std::ptrdiff_t>(rows_per_call, table.rows().end() - row);
    part.mutable_rows()->Assign(row, end);
    scores.MergeFrom(
        call_unary<v1::PredictResponse>(*connection_, {is_cancelled_}, "Predict", part));
    // Replicas of different versions may differ in their default.
    part.set_model(scores.model());
    row = end;
  } while (row != table.rows().end());
  return scores;
}

}  // namespace pcqa::client
