#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "client/library/cloud_source.h"
#include "client/library/connection_options.h"
#include "client/library/errors.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::client {

class Connection;

// Takes the outcome for the distorted cloud at `index`.
using AnswerHandler = std::function<void(std::size_t index, const v1::Answer& answer)>;

// Takes the part at `offset` of the error map that belongs to the next answer. After a retry the
// map starts again, at offset 0.
using ErrorMapHandler = std::function<void(std::uint64_t offset, std::string_view bytes)>;

// A pcqa service: one server or several replicas. Every call retries on busy and lost servers, and
// throws InputError or ServerError when it gives up. Any number of threads may call at once.
// Copies share their connections.
class Client {
 public:
  // Connects on first use. Throws InputError for unusable options.
  explicit Client(const ConnectionOptions& options);

  // Returns a copy whose calls, and sessions, poll `is_cancelled` on the calling thread about every
  // 50 ms. Once it returns true they throw Cancelled. An exception from it propagates.
  Client with_cancellation(std::function<bool()> is_cancelled) const;

  // Compares each distorted cloud with the reference, on one stream. `on_answer` runs on the
  // calling thread, once for each cloud and in order. A cloud that is bad, cannot be read or times
  // out has an `error` in its answer. A bad reference or bad options throw InputError. After any
  // exception, a handler's too, the call is cancelled and the remaining clouds get no answer.
  void score(const v1::ScoreOptions& options, const CloudSource& reference,
             std::span<const CloudSource> distorted, const AnswerHandler& on_answer,
             const ErrorMapHandler& on_error_map = {}) const;

  v1::DescribeResponse describe() const;

  v1::InspectResponse inspect(const CloudSource& cloud) const;

  // The table may be of any length.
  v1::PredictResponse predict(const v1::PredictRequest& table) const;

 private:
  friend class Session;

  std::shared_ptr<Connection> connection_;
  std::function<bool()> is_cancelled_;
};

}  // namespace pcqa::client
