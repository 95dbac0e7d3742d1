#include "client/batch/job_runner.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <tuple>
#include <utility>

#include "client/batch/job_request.h"
#include "client/library/error_answer.h"

namespace pcqa::batch {
namespace {

// A new stream costs one more upload and index of the reference. That pays sooner when it brings
// in another replica, and in a long run it lets work move to new ones.
constexpr std::size_t kMinJobsPerStream = 16;
constexpr std::size_t kMinJobsPerStreamWithReplicas = 2;
constexpr std::size_t kMaxJobsPerStream = 64;

// Groups jobs by reference, and dequeues those of one stream at a time.
class JobQueue {
 public:
  void add_job(std::size_t index, const Job& job) {
    const auto [known, is_new] = group_indices_.emplace(
        std::tuple(job.reference.path, job.normals.path, job.settings), groups_.size());
    if (is_new) groups_.emplace_back();
    groups_[known->second].push_back(index);
    ++remaining_count_;
  }

  // Empty at the end.
  std::span<const std::size_t> take_jobs(const StreamPool& pool) {
    const std::lock_guard lock(mutex_);
    if (remaining_count_ == 0) return {};
    if (current_group_.empty()) current_group_ = groups_[next_group_++];
    if (pool.is_single_stream()) {
      remaining_count_ -= current_group_.size();
      return std::exchange(current_group_, {});
    }
    const std::size_t min_count =
        pool.replica_count() > 1 ? kMinJobsPerStreamWithReplicas : kMinJobsPerStream;
    const std::size_t job_count =
        std::clamp(remaining_count_ / pool.stream_count(), min_count, kMaxJobsPerStream);
    const auto taken = current_group_.first(std::min(job_count, current_group_.size()));
    current_group_ = current_group_.subspan(taken.size());
    remaining_count_ -= taken.size();
    return taken;
  }

 private:
  std::map<std::tuple<std::string, std::string, JobSettings>, std::size_t> group_indices_;
  std::vector<std::vector<std::size_t>> groups_;
  std::mutex mutex_;
  std::size_t next_group_ = 0;
  std::span<const std::size_t> current_group_;
  std::size_t remaining_count_ = 0;
};

// The server shortens long names and masks control characters, so only a plain start is compared.
bool starts_with_name(std::string_view message, const std::string& name) {
  constexpr std::size_t kComparedBytes = 32;
  std::string start = (name + ':').substr(0, kComparedBytes);
  start.erase(std::ranges::find_if(start, [](unsigned char c) { return c < ' ' || c == 0x7f; }),
              start.end());
  return message.starts_with(start);
}

// Whether `message`, which ended a stream, is about the job's own reference, normals or parameters.
// Any other error is about the run's options, and would fail every job.
bool is_job_error(std::string_view message, const Job& job) {
  if (starts_with_name(message, job.reference.name)) return true;
  if (!job.normals.path.empty() && starts_with_name(message, job.normals.name)) return true;
  const std::set<std::string> words =
      absl::StrSplit(std::string(message), absl::ByAnyChar(" '\"`:=,."));
  return std::ranges::any_of(job.settings.parameters, [&](const auto& parameter) {
    return words.contains(parameter.first.substr(parameter.first.rfind('.') + 1));
  });
}

// The server takes a sequence's peak for one that the user gave.
v1::Answer mark_peak_as_inferred(v1::Answer answer) {
  for (v1::MetricResult& result : *answer.mutable_results()) {
    const auto source = result.mutable_parameters()->find("peak_source");
    if (source != result.mutable_parameters()->end()) source->second = "inferred";
  }
  return answer;
}

// Unwinds a stream after another stream has failed. The pool reports that first failure.
class StreamAborted : public std::exception {};

class JobRunner {
 public:
  JobRunner(StreamPool& pool, const JobPlan& plan, const ModelPins* model_pins,
            const std::vector<ResultSink*>& sinks)
      : pool_(pool),
        jobs_(plan.jobs),
        options_(plan.options),
        needs_fingerprints_(plan.needs_fingerprints),
        model_pins_(model_pins),
        sinks_(sinks) {
    if (model_pins != nullptr) model_pins->add_to_options(options_);
  }

  void score_stream(std::span<const std::size_t> indices) {
    const Job& first = jobs_[indices.front()];
    const auto make_source = [&](const CloudFile& file, const InputSettings& settings) {
      const client::CloudSource source = make_cloud_source(file, settings);
      return needs_fingerprints_ ? source.with_fingerprint() : source;
    };
    client::CloudSource reference = make_source(first.reference, first.settings.input);
    if (!first.normals.path.empty())
      reference = reference.with_normals(make_source(first.normals, {}));
    std::vector<client::CloudSource> distorted;
    for (const std::size_t index : indices) {
      distorted.push_back(make_source(jobs_[index].distorted, first.settings.input));
    }

    std::size_t answer_count = 0;
    const auto on_answer = [&](std::size_t i, const v1::Answer& answer) {
      deliver_answer(indices[i],
                     first.settings.sequence_peak > 0 ? mark_peak_as_inferred(answer) : answer);
      ++answer_count;
    };
    const auto on_error_map = [&](std::uint64_t offset, std::string_view bytes) {
      for (ResultSink* sink : sinks_) {
        sink->add_error_map_chunk(indices[answer_count], offset, bytes);
      }
    };
    try {
      pool_.client().score(make_job_options(options_, first.settings), reference, distorted,
                           on_answer, on_error_map);
    } catch (const client::InputError& error) {
      if (!is_job_error(error.what(), first)) throw;
      for (const std::size_t index : indices.subspan(answer_count)) fail_job(index, error.what());
    }
  }

  void fail_job(std::size_t index, const std::string& message) {
    const Job& job = jobs_[index];
    const auto cause = job.has_timed_out ? v1::Error::CAUSE_TIMEOUT : v1::Error::CAUSE_BAD_INPUT;
    deliver_answer(
        index, client::make_error_answer(job.reference.name, job.distorted.name, message, cause));
  }

 private:
  void deliver_answer(std::size_t index, const v1::Answer& answer) {
    if (model_pins_ != nullptr) model_pins_->check_answer(answer);
    const std::lock_guard lock(mutex_);
    for (ResultSink* sink : sinks_) sink->add_answer(index, answer);
    if (pool_.is_stopping()) throw StreamAborted();
  }

  StreamPool& pool_;
  const std::vector<Job>& jobs_;
  v1::ScoreOptions options_;
  bool needs_fingerprints_;
  const ModelPins* model_pins_;
  const std::vector<ResultSink*>& sinks_;
  std::mutex mutex_;
};

}  // namespace

void run_jobs(StreamPool& pool, const JobPlan& plan, const std::vector<std::size_t>& job_indices,
              const ModelPins* model_pins, const std::vector<ResultSink*>& sinks) {
  JobRunner runner(pool, plan, model_pins, sinks);
  JobQueue queue;
  for (const std::size_t index : job_indices) {
    const Job& job = plan.jobs[index];
    job.error.empty() ? queue.add_job(index, job) : runner.fail_job(index, job.error);
  }
  pool.run_until_done([&] {
    const auto indices = queue.take_jobs(pool);
    if (!indices.empty()) runner.score_stream(indices);
    return !indices.empty();
  });
}

}  // namespace pcqa::batch
