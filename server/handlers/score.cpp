#include <algorithm>
#include <future>
#include <utility>
#include <vector>

#include "core/base/error.h"
#include "core/engine/decode_options.h"
#include "core/engine/scorer.h"
#include "core/error_map/error_map.h"
#include "core/io/decode.h"
#include "server/handlers/cloud_handoff.h"
#include "server/handlers/compute_timer.h"
#include "server/handlers/handlers.h"
#include "server/handlers/stream_memory.h"
#include "server/handlers/translate.h"
#include "server/handlers/upload_reader.h"

namespace pcqa::server {
namespace {

constexpr std::size_t kErrorMapChunkBytes = 512 << 10;

// A stream keeps its whole reservation until it has been idle for this long.
constexpr auto kIdleThreshold = std::chrono::seconds(1);
constexpr auto kIdleCheckInterval = std::chrono::milliseconds(100);
// Above any point limit, and low enough that no memory estimate overflows.
constexpr std::uint64_t kMaxDeclaredPoints = std::uint64_t{1} << 40;

// At most this many distorted clouds are measured together. The client library keeps as many in
// flight.
constexpr std::size_t kMaxGroupSize = 8;
// The CPU time that a cloud saves by joining a group, for each reference point. A group waits no
// longer than that for the next cloud.
constexpr Seconds kSavedTimePerPoint{0.3e-6};
constexpr Seconds kMinGroupWait{0.02};

// Whether an error while handling one distorted cloud also ends the call.
bool is_stream_fatal(const RequestError& error) {
  return error.status() == RequestStatus::kCancelled || error.status() == RequestStatus::kTimeout;
}

// MemoryPlan sets aside the working memory of all threads but one. The exception is a picture's
// depth buffers, which remain allocated after their threads have moved to other requests.
std::uint64_t estimate_retained_thread_bytes(const ScoreOptions& options, int threads) {
  if (!options.error_map) return 0;
  return ErrorMap::memory_bytes(*options.error_map, 0, 0, threads) -
         ErrorMap::memory_bytes(*options.error_map, 0, 0, 1);
}

// One Score call, as a pipeline of two stages. The call's thread receives and decodes a cloud while
// a job indexes the reference, or scores and answers the cloud before. One job runs at a time,
// which keeps the answers in order. If the caller has declared more clouds, a job may only index
// its cloud and leave it in a group, which a later job measures in one pass and answers.
class ScoreStream {
 public:
  ScoreStream(const CallContext& context, UploadReader& uploads, const v1::ScoreOptions& options)
      : context_(context),
        settings_(context.service.settings),
        uploads_(uploads),
        options_(options),
        score_options_(from_message(options, context.service)),
        scorer_(score_options_, context.service.models),
        memory_(
            context.reservation,
            [this](std::uint64_t reference, std::uint64_t distorted) {
              return scorer_.memory_bytes(reference, distorted, 1) +
                     estimate_retained_thread_bytes(score_options_, settings_.threads);
            },
            std::min(options.max_distorted_points(), kMaxDeclaredPoints),
            options.has_normals_file()),
        forms_groups_(options.distorted_count() > 1 && scorer_.can_measure_together()) {
    memory_.set_cache_release_handler([this] { scorer_.set_cache_budget(0); });
    if (options.distorted_count() > 1) scorer_.expect_more_clouds();
  }

  ~ScoreStream() { handoff_.set_state(CloudHandoff::State::kNoNextCloud); }

  void run() {
    receive_reference();
    while (const std::optional<std::string> name = wait_for_distorted()) receive_distorted(*name);
    wait_for_job();
  }

 private:
  using HeaderHandler = std::function<void(const CloudHeader&)>;

  struct GroupMember {
    RequestRecord record;
    std::uint64_t point_count;
    std::shared_ptr<PendingCloud> cloud{};  // Null after an error.
  };

  void receive_reference() {
    const std::optional<std::string> name = uploads_.start_next_file();
    if (!name) throw InputError("the call ended without a reference");
    RequestRecord& record = context_.record;
    record.reference = record.file = *name;
    scorer_.set_reference_name(*name);
    Cloud cloud = receive_cloud(
        record, make_reference_decode_options(score_options_, scorer_),
        [&](const CloudHeader& header) { wait_for_admission(header); },
        [&](const CloudHeader& header) { memory_.resize_reference(header); });
    reference_points_ = cloud.points.size();
    distorted_decode_options_ = make_distorted_decode_options(score_options_, cloud);
    std::optional<Cloud> normals;
    if (options_.has_normals_file()) normals = receive_normals(cloud.origin);

    reference_stages_ = std::exchange(record.stages, {});
    start_job(*name, [this, cloud = std::move(cloud), normals = std::move(normals)]() mutable {
      const Clock::time_point start = Clock::now();
      run_with_timeout(reference_points_, [&](const Workers& workers) {
        if (!normals) return scorer_.set_reference(std::move(cloud), workers);
        scorer_.set_reference(std::move(cloud), std::move(*normals), workers);
      });
      reference_stages_.push_back({"reference", Clock::now() - start});
    });
    record.file.clear();
    // The normals file occupies the memory that the first distorted cloud will need.
    if (options_.has_normals_file()) wait_for_job();
  }

  void wait_for_admission(const CloudHeader& header) {
    const Clock::time_point start = Clock::now();
    Telemetry& telemetry = context_.service.telemetry;
    try {
      memory_.reserve_reference(header, context_.call.stop_token());
    } catch (const Cancelled&) {
      telemetry.record_queue_time(Clock::now() - start, /*was_abandoned=*/true);
      throw;
    }
    const Duration queue_time = Clock::now() - start;
    telemetry.record_queue_time(queue_time, /*was_abandoned=*/false);
    context_.record.stages.push_back({"queue", queue_time});
  }

  Cloud receive_normals(const Origin& reference_origin) {
    const std::optional<std::string> name = uploads_.start_next_file();
    if (!name)
      throw InputError("the call ended without the normals file that its options announced");
    context_.record.file = *name;
    const HeaderHandler reserve = [&](const CloudHeader& header) {
      memory_.reserve_normals(header);
    };
    DecodeOptions options;
    options.origin = reference_origin;
    options.keep_normals = true;
    options.ignore_colour = true;
    options.keep_reflectance = false;
    return receive_cloud(context_.record, options, reserve, reserve);
  }

  std::optional<std::string> wait_for_distorted() {
    Clock::time_point idle_since = Clock::now();
    while (!uploads_.wait_for_file(kIdleCheckInterval)) {
      if (is_job_running()) idle_since = Clock::now();
      check_idle(Clock::now() - idle_since);
    }
    std::optional<std::string> name = uploads_.start_next_file();
    // Each stream gets at least one answer, so a caller that retries always makes progress.
    if (name && distorted_count_ > 0) throw_if_preempted();
    return name;
  }

  void check_idle(Duration idle_for) {
    if (idle_for >= settings_.idle_timeout) {
      throw RequestError(RequestStatus::kTimeout,
                         "the stream was idle for " + format_duration(settings_.idle_timeout));
    }
    if (idle_for < kIdleThreshold) return;
    if (context_.service.admission.is_draining()) throw RequestError::make_shutdown_error();
    memory_.mark_idle();
    throw_if_preempted();
  }

  void throw_if_preempted() const {
    if (!context_.reservation.is_preempted()) return;
    throw RequestError(RequestStatus::kBusy,
                       "the server is busy: this stream was preempted by a queued call");
  }

  void receive_distorted(const std::string& name) {
    RequestRecord record = start_record(name);
    memory_.start_distorted();
    Cloud cloud;
    try {
      const HeaderHandler reserve = [&](const CloudHeader& header) { reserve_memory(header); };
      cloud = receive_cloud(record, distorted_decode_options_, reserve, reserve);
    } catch (const std::exception&) {
      record_error(record);
    }
    wait_for_job(CloudHandoff::State::kNextCloudReady);
    if (!record.error && !forms_groups_) update_cache_budget();
    const bool may_wait = !record.error && try_hold_cloud(cloud.points.size());
    start_job(name, [this, record, may_wait, cloud = std::move(cloud)]() mutable {
      add_to_group(std::move(record), std::move(cloud));
      if (may_wait) {
        if (handoff_.wait_for_next_cloud(get_group_timeout())) return;
        forms_groups_ = false;  // The clouds arrive too slowly, so the cache serves the rest.
      }
      answer_group();
    });
    // A refused file is answered first, so that the caller can stop sending it.
    while (uploads_.skip_chunk()) throw_if_preempted();
    context_.record.file.clear();
  }

  RequestRecord start_record(const std::string& name) {
    context_.record.file = name;
    RequestRecord record = context_.record;
    record.id += "-" + std::to_string(++distorted_count_);
    if (distorted_count_ > 1) record.start = Clock::now();
    return record;
  }

  void reserve_memory(const CloudHeader& header) {
    if (is_job_running() && memory_.try_reserve_overlapped(header)) return;
    wait_for_job();
    memory_.reserve_distorted(header);
  }

  bool try_hold_cloud(std::uint64_t point_count) {
    return forms_groups_ && distorted_count_ < options_.distorted_count() &&
           group_.size() + 1 < kMaxGroupSize &&
           memory_.try_hold_distorted(
               scorer_.estimate_pending_bytes(reference_points_, point_count, settings_.threads));
  }

  Duration get_group_timeout() const {
    return std::chrono::ceil<Duration>(kMinGroupWait + kSavedTimePerPoint * reference_points_);
  }

  // The cache saves time only if another distorted cloud follows. If the caller does not say, the
  // second cloud suggests a third.
  void update_cache_budget() {
    memory_.release_cache_if_contended();
    const std::uint64_t declared_count = options_.distorted_count();
    if (declared_count > 0 ? distorted_count_ >= declared_count : distorted_count_ < 2) return;
    memory_.grow_cache(scorer_.estimate_cache_bytes(reference_points_));
    scorer_.set_cache_budget(memory_.cache_bytes());
  }

  // Decodes the current file. The time spent in the handlers does not count as receiving.
  Cloud receive_cloud(RequestRecord& record, const DecodeOptions& base_options,
                      const HeaderHandler& on_header, const HeaderHandler& on_resize) {
    Clock::time_point start = Clock::now();
    const auto exclude_from_timing = [&start](const HeaderHandler& handler) {
      return [&start, &handler](const CloudHeader& header) {
        const Clock::time_point paused = Clock::now();
        handler(header);
        start += Clock::now() - paused;
      };
    };
    DecodeOptions options = uploads_.add_file_options(base_options);
    options.on_header = exclude_from_timing(on_header);
    options.on_resize = exclude_from_timing(on_resize);
    Cloud cloud = decode_cloud(uploads_, options, context_.workers);
    record.stages.push_back({"receive", Clock::now() - start});
    return cloud;
  }

  void add_to_group(RequestRecord record, Cloud cloud) {
    GroupMember& member = group_.emplace_back(std::move(record), cloud.points.size());
    run_for_member(member, [&](const Workers& workers) {
      member.cloud = scorer_.prepare(std::move(cloud), workers, member.record.file);
    });
  }

  void answer_group() {
    measure_group();
    for (GroupMember& member : std::exchange(group_, {})) {
      run_for_member(member, [&](const Workers& workers) {
        member.record.assessment = scorer_.score(std::move(member.cloud), workers);
      });
      send_answer(member.record);
    }
  }

  void measure_group() {
    std::vector<std::shared_ptr<PendingCloud>> clouds;
    std::uint64_t point_count = reference_points_;
    for (const GroupMember& member : group_) {
      if (member.cloud) clouds.push_back(member.cloud);
      point_count = std::max(point_count, reference_points_ + member.point_count);
    }
    try {
      run_with_timeout(point_count,
                       [&](const Workers& workers) { scorer_.measure_together(clouds, workers); });
    } catch (const std::exception&) {
      if (is_stream_fatal(RequestError::from_current_exception({}))) throw;
      // Each cloud is now measured alone, which assigns the failure to the right one.
      forms_groups_ = false;
    }
  }

  // Does nothing if the member has failed already.
  void run_for_member(GroupMember& member, const std::function<void(const Workers&)>& compute) {
    if (member.record.error) return;
    try {
      run_with_timeout(reference_points_ + member.point_count, compute);
    } catch (const std::exception&) {
      record_error(member.record);
    }
  }

  void run_with_timeout(std::uint64_t point_count,
                        const std::function<void(const Workers&)>& compute) const {
    const int task_count = std::max(options_.metrics_size(), 1) + (options_.align() ? 1 : 0) +
                           (options_.has_error_map() ? 1 : 0);
    ComputeTimer(context_.service.pool, context_.call.stop_token(),
                 get_compute_timeout(settings_, point_count, task_count))
        .run(compute);
  }

  // Call while handling an exception.
  static void record_error(RequestRecord& record) {
    record.error = RequestError::from_current_exception(record.file);
    if (is_stream_fatal(*record.error)) throw;
  }

  void send_answer(RequestRecord& record) {
    v1::ScoreResponse response;
    if (record.assessment) {
      const std::string map = std::move(record.assessment->error_map);
      for (std::size_t sent = 0; sent < map.size(); sent += kErrorMapChunkBytes) {
        response.set_error_map_chunk(map.substr(sent, kErrorMapChunkBytes));
        context_.call.write(response.SerializeAsString());
      }
    }
    *response.mutable_answer() = to_message(record, context_.service.models);
    context_.call.write(response.SerializeAsString());
    for (const StageTime& stage : std::exchange(reference_stages_, {})) {
      record.stages.push_back(stage);
    }
    context_.service.telemetry.record(record);
  }

  // A job that fails ends the call, even while the call's thread waits for the caller.
  template <typename Job>
  void start_job(const std::string& file, Job job) {
    handoff_.set_state(CloudHandoff::State::kUndecided);
    job_ = std::async(std::launch::async, [this, file, job = std::move(job)]() mutable {
      try {
        job();
      } catch (const std::exception&) {
        context_.call.interrupt(RequestError::from_current_exception(file));
      }
    });
  }

  bool is_job_running() const { return job_.wait_for(Duration()) != std::future_status::ready; }

  // With kNextCloudReady, clouds may remain in the group, so another job must follow.
  void wait_for_job(CloudHandoff::State state = CloudHandoff::State::kNoNextCloud) {
    handoff_.set_state(state);
    job_.wait();
    context_.workers.check_cancelled();
    if (group_.empty()) memory_.release_held_clouds();
  }

  const CallContext& context_;
  const Settings& settings_;
  UploadReader& uploads_;
  const v1::ScoreOptions options_;
  const ScoreOptions score_options_;
  Scorer scorer_;
  StreamMemory memory_;
  bool forms_groups_;
  std::vector<GroupMember> group_;  // The clouds that have been indexed, but not answered.
  CloudHandoff handoff_;
  std::uint64_t reference_points_ = 0;
  DecodeOptions distorted_decode_options_;
  std::uint64_t distorted_count_ = 0;
  std::vector<StageTime> reference_stages_;  // Reported with the first distorted cloud.
  // Last, because its destructor waits: a cloud that has arrived whole is always answered.
  std::future<void> job_;
};

}  // namespace

void handle_score(const CallContext& context) {
  UploadReader uploads(context.call, context.service.settings);
  ScoreStream(context, uploads, uploads.read_options()).run();
}

}  // namespace pcqa::server
