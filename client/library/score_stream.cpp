#include "client/library/score_stream.h"

#include <algorithm>
#include <utility>

#include "client/library/call.h"
#include "client/library/error_answer.h"
#include "client/library/retry_policy.h"

namespace pcqa::client {
namespace {

// Enough for uploads to stay ahead of the server. It bounds open files, and what a retry resends.
constexpr std::size_t kMaxPendingJobs = 8;

// The wait for the server to confirm the end of a stream whose answers have all arrived.
constexpr Seconds kCloseTimeout{1};

// A distorted file failed with part of it sent. The protocol cannot take that part back.
struct StreamAborted {};

}  // namespace

ScoreStream::ScoreStream(std::shared_ptr<Connection> connection, Cancellation cancellation,
                         const v1::ScoreOptions& options, const CloudSource& reference)
    : connection_(std::move(connection)),
      cancellation_(std::move(cancellation)),
      reference_(Upload::open(reference)),
      normals_(reference.normals() != nullptr ? Upload::open(*reference.normals()) : nullptr) {
  *options_.mutable_options() = options;
  options_.mutable_options()->set_has_normals_file(normals_ != nullptr);
}

// Ends the call gracefully, or the server would log it as cancelled.
ScoreStream::~ScoreStream() {
  if (!call_) return;
  more_jobs_ = false;
  try {
    v1::ScoreResponse ignored_response;
    call_->receive(ignored_response, [this] { return write_next(); }, kCloseTimeout);
  } catch (...) {
    call_.reset();
  }
}

void ScoreStream::score(std::span<const CloudSource> distorted, StreamLifetime lifetime,
                        const AnswerHandler& on_answer, const ErrorMapHandler& on_error_map) {
  // Behind an HTTP/2 proxy, an unread upload would block the window updates that an error map
  // needs.
  const std::size_t max_pending_jobs = options_.options().has_error_map() ? 1 : kMaxPendingJobs;
  try {
    for (std::size_t index = 0, added = 0; index < distorted.size(); ++index) {
      while (added < distorted.size() && jobs_.size() < max_pending_jobs) {
        add_job(distorted[added++]);
      }
      more_jobs_ = added < distorted.size() || lifetime == StreamLifetime::kStayOpen;
      if (lifetime == StreamLifetime::kClose && !has_timed_out_)
        options_.mutable_options()->set_distorted_count(distorted.size() - index);
      on_answer(index, finish_first_job(on_error_map));
    }
  } catch (...) {
    call_.reset();
    jobs_.clear();
    link_lock_ = {};
    throw;
  }
  link_lock_ = {};
}

void ScoreStream::add_job(const CloudSource& source) {
  Job& job = jobs_.emplace_back();
  job.name = source.name();
  job.needs_fingerprint = source.needs_fingerprint();
  try {
    job.upload = Upload::open(source);
  } catch (const InputError& error) {
    job.error_message = error.what();
  }
}

v1::Answer ScoreStream::finish_first_job(const ErrorMapHandler& on_error_map) {
  const Job& job = jobs_.front();
  RetryPolicy retry_policy(*connection_, cancellation_);
  std::optional<v1::Answer> answer;
  while (job.upload && !(answer = try_receive_answer(retry_policy, on_error_map))) call_.reset();
  if (!answer) answer = make_error_answer(reference_->name(), job.name, job.error_message);
  // The names are the caller's, whatever the server echoes.
  answer->set_reference(reference_->name());
  answer->set_distorted(job.name);
  set_fingerprints(*answer, job);

  if (sender_ && sender_->upload() == job.upload) sender_->skip_to_end();
  jobs_.pop_front();
  if (started_job_count_ > 0) --started_job_count_;
  return std::move(*answer);
}

// The first job's answer, or nothing if that needs a new call.
std::optional<v1::Answer> ScoreStream::try_receive_answer(RetryPolicy& retry_policy,
                                                          const ErrorMapHandler& on_error_map) {
  if (!call_) start_call(retry_policy);
  v1::ScoreResponse response;
  for (std::uint64_t map_size = 0; !response.has_answer();) {
    try {
      if (!receive(response, retry_policy)) {
        if (call_->has_timed_out() && call_->has_reached_server()) {
          call_.reset();
          if (try_retract_count()) return std::nullopt;
          return make_timeout_answer();
        }
        retry_policy.handle_failed_call(*call_);
        return std::nullopt;
      }
    } catch (const StreamAborted&) {
      return std::nullopt;
    }
    check_server_version();
    if (!response.has_error_map_chunk() || !on_error_map) continue;
    on_error_map(map_size, response.error_map_chunk());
    map_size += response.error_map_chunk().size();
  }
  const v1::Error& error = response.answer().error();
  if (!error.retryable()) return std::move(*response.mutable_answer());

  call_.reset();  // Frees the reference's memory in the server during the back-off.
  v1::ScoreOptions& options = *options_.mutable_options();
  options.set_max_distorted_points(
      std::max(options.max_distorted_points(), error.declare_points()));
  if (error.cause() == v1::Error::CAUSE_DEVICE) {
    retry_policy.handle_device_error(error.message());
  } else {
    retry_policy.handle_busy(error.message());
  }
  return std::nullopt;
}

bool ScoreStream::receive(v1::ScoreResponse& response, RetryPolicy& retry_policy) {
  const auto write_or_reset_timer = [&] {
    if (write_next()) return true;
    retry_policy.reset_busy_timer();
    return false;
  };
  return call_->receive(response, write_or_reset_timer, connection_->options().timeout);
}

void ScoreStream::start_call(RetryPolicy& retry_policy) {
  if (!link_lock_) {
    link_lock_ = connection_->lock_link_if_slow(cancellation_);
    if (link_lock_) retry_policy.reset_busy_timer();
  }
  call_ = std::make_unique<Call>(*connection_, cancellation_, "Score");
  may_be_grouped_ = options_.options().distorted_count() > 1;
  options_sent_ = false;
  normals_started_ = false;
  started_job_count_ = 0;
  sender_.emplace(reference_, connection_->options().compress);
}

// A server of version 0.1.0 ignores the fields that it does not know. It would return wrong scores,
// and would treat a normals file as the first distorted cloud.
void ScoreStream::check_server_version() const {
  if (call_->has_received_heartbeat()) return;
  const auto reject_if = [&](bool is_requested, const char* feature) {
    if (!is_requested) return;
    throw ServerError("the server at " + connection_->options().address + " does not support " +
                      feature + "; upgrade it");
  };
  const v1::ScoreOptions& options = options_.options();
  const std::shared_ptr<Upload>& distorted = jobs_.front().upload;
  reject_if(options.has_normals_file(), "a normals file");
  reject_if(options.viewing_resolution() > 0, "--viewing-resolution");
  reject_if(reference_->source().colour_bits() > 0 ||
                (distorted && distorted->source().colour_bits() > 0),
            "--colour-bits");
  reject_if(options.error_map().format() == v1::ErrorMapOptions::FORMAT_HTML, "HTML error maps");
  reject_if(options.error_map().up_axis() != v1::ErrorMapOptions::UP_AXIS_AUTO,
            "an error map's up axis");
}

// A server may measure the declared clouds together, so any of them can delay the first answer.
// Returns whether the next call will differ, by having each cloud measured alone.
bool ScoreStream::try_retract_count() {
  has_timed_out_ = true;
  options_.mutable_options()->clear_distorted_count();
  return may_be_grouped_;
}

v1::Answer ScoreStream::make_timeout_answer() const {
  const std::string& name = jobs_.front().name;
  return make_error_answer(
      reference_->name(), name,
      name + ": the server " + describe_timeout(connection_->options().timeout),
      v1::Error::CAUSE_TIMEOUT);
}

void ScoreStream::set_fingerprints(v1::Answer& answer, const Job& job) const {
  if (reference_->source().needs_fingerprint())
    answer.set_reference_fingerprint(reference_->get_fingerprint());
  if (normals_ && normals_->source().needs_fingerprint())
    answer.set_normals_fingerprint(normals_->get_fingerprint());
  if (job.needs_fingerprint)
    answer.set_distorted_fingerprint(job.upload ? job.upload->get_fingerprint() : "");
}

bool ScoreStream::write_next() {
  if (!std::exchange(options_sent_, true)) {
    call_->write(options_);
    return true;
  }
  if (sender_ && sender_->is_done()) sender_.reset();
  if (!sender_ && normals_ && !std::exchange(normals_started_, true)) {
    sender_.emplace(normals_, connection_->options().compress);
  }
  while (!sender_ && started_job_count_ < jobs_.size()) {
    const Job& job = jobs_[started_job_count_++];
    if (job.upload) sender_.emplace(job.upload, connection_->options().compress);
  }
  if (!sender_) {
    if (!more_jobs_) call_->close_writes();
    return true;
  }
  try {
    return sender_->send_next_message(*call_);
  } catch (const InputError& error) {
    if (sender_->upload() == reference_ || sender_->upload() == normals_) throw;
    Job& job = jobs_[started_job_count_ - 1];
    job.upload.reset();
    job.error_message = error.what();
    throw StreamAborted();
  }
}

}  // namespace pcqa::client
