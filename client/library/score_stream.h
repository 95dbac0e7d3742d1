#pragma once

#include <cstddef>
#include <deque>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "client/library/client.h"
#include "client/library/connection.h"
#include "client/library/file_sender.h"

namespace pcqa::client {

class RetryPolicy;

// A logical Score stream, which spans retried calls. Each new call gets the options, the
// reference, and the distorted clouds that are still unanswered.
class ScoreStream {
 public:
  // Whether the server should keep the reference after the current clouds.
  enum class StreamLifetime { kClose, kStayOpen };

  ScoreStream(std::shared_ptr<Connection> connection, Cancellation cancellation,
              const v1::ScoreOptions& options, const CloudSource& reference);
  ~ScoreStream();

  // As Client::score.
  void score(std::span<const CloudSource> distorted, StreamLifetime lifetime,
             const AnswerHandler& on_answer, const ErrorMapHandler& on_error_map);

 private:
  // A distorted cloud without an answer yet. If it cannot be read, it has `error_message` and no
  // `upload`.
  struct Job {
    std::string name;
    std::shared_ptr<Upload> upload;
    std::string error_message;
    bool needs_fingerprint = false;
  };

  void add_job(const CloudSource& source);
  v1::Answer finish_first_job(const ErrorMapHandler& on_error_map);
  std::optional<v1::Answer> try_receive_answer(RetryPolicy& retry_policy,
                                               const ErrorMapHandler& on_error_map);
  bool receive(v1::ScoreResponse& response, RetryPolicy& retry_policy);
  void start_call(RetryPolicy& retry_policy);
  void check_server_version() const;
  bool try_retract_count();
  v1::Answer make_timeout_answer() const;
  void set_fingerprints(v1::Answer& answer, const Job& job) const;
  bool write_next();

  std::shared_ptr<Connection> connection_;
  const Cancellation cancellation_;
  v1::ScoreRequest options_;
  std::shared_ptr<Upload> reference_;
  std::shared_ptr<Upload> normals_;  // May be null.
  std::deque<Job> jobs_;
  bool more_jobs_ = true;
  bool has_timed_out_ = false;
  Connection::UploadLock link_lock_;

  // The current call, and its upload progress.
  std::unique_ptr<Call> call_;
  bool may_be_grouped_ = false;
  bool options_sent_ = false;
  bool normals_started_ = false;
  std::size_t started_job_count_ = 0;
  std::optional<FileSender> sender_;
};

}  // namespace pcqa::client
