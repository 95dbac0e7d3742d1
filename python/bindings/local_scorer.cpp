#include "python/bindings/local_scorer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/cloud/rank_lookup.h"
#include "core/engine/decode_options.h"
#include "core/metrics/metric_registry.h"
#include "server/translation/results.h"

namespace pcqa::python {
namespace {

// A group is complete at either limit.
constexpr std::size_t kMaxGroupClouds = 8;
constexpr std::uint64_t kMaxGroupBytes = 1UZ << 30;

PointSamples gather_samples(const PointSamples& by_rank, std::span<const std::uint32_t> ranks) {
  const std::size_t width = get_metric(by_rank.metric).predictors.size();
  PointSamples gathered{by_rank.metric, LargeArray<float>(ranks.size() * width)};
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    std::copy_n(&by_rank.values[ranks[i] * width], width, &gathered.values[i * width]);
  }
  return gathered;
}

template <typename Work>
void capture_input_error(const ScoringJob& job, const Work& work) {
  try {
    call_with_name(job.distorted->name(), work);
  } catch (const InputError& error) {
    *job.result = make_error_answer(error);
  }
}

}  // namespace

LocalAnswer make_error_answer(const InputError& error) {
  LocalAnswer result;
  const bool is_over_limit = dynamic_cast<const LimitError*>(&error) != nullptr;
  result.answer.mutable_error()->set_cause(is_over_limit ? v1::Error::CAUSE_OVER_LIMIT
                                                         : v1::Error::CAUSE_BAD_INPUT);
  result.answer.mutable_error()->set_message(client::escape_invalid_utf8(error.what()));
  return result;
}

LocalScorer::LocalScorer(const Settings& settings, const CloudInput& reference,
                         std::uint64_t cache_bytes, const Workers& workers)
    : settings_(settings), scorer_(settings.options, *settings.models) {
  scorer_.set_cache_budget(cache_bytes);
  call_with_name(reference.name(), [&] {
    Cloud cloud =
        reference.decode(make_reference_decode_options(settings.options, scorer_), workers);
    distorted_options_ = make_distorted_decode_options(settings.options, cloud);
    LargeArray<Point> input_order;
    if (settings.options.keep_point_samples) input_order = cloud.points;
    scorer_.set_reference(std::move(cloud), workers);
    reference_ranks_ = find_ranks(input_order, scorer_.get_reference().points, workers);
  });
}

void LocalScorer::run_jobs(std::span<const ScoringJob> jobs, const Workers& workers) {
  if (jobs.size() > 1) scorer_.expect_more_clouds();
  while (!jobs.empty()) jobs = jobs.subspan(run_group(jobs, workers));
}

std::size_t LocalScorer::run_group(std::span<const ScoringJob> jobs, const Workers& workers) {
  const std::size_t max_size = scorer_.can_measure_together() ? kMaxGroupClouds : 1;
  std::vector<const ScoringJob*> members;
  std::vector<std::shared_ptr<PendingCloud>> clouds;
  std::size_t job_count = 0;
  for (std::uint64_t bytes = 0;
       job_count < jobs.size() && clouds.size() < max_size && bytes < kMaxGroupBytes;) {
    const ScoringJob& job = jobs[job_count++];
    capture_input_error(job, [&] {
      Cloud cloud = job.distorted->decode(distorted_options_, workers);
      bytes += scorer_.estimate_pending_bytes(scorer_.get_reference().points.size(),
                                              cloud.points.size(), workers.threads());
      clouds.push_back(scorer_.prepare(std::move(cloud), workers, job.distorted->name()));
      members.push_back(&job);
    });
  }
  try {
    scorer_.measure_together(clouds, workers);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
    // Each cloud is now measured alone, which assigns the error to the right one.
  }
  for (std::size_t i = 0; i < members.size(); ++i) {
    const ScoringJob& job = *members[i];
    scorer_.set_reference_name(*job.reference_name);
    capture_input_error(
        job, [&] { *job.result = make_answer(job, scorer_.score(std::move(clouds[i]), workers)); });
  }
  return job_count;
}

LocalAnswer LocalScorer::make_answer(const ScoringJob& job, Assessment assessment) const {
  LocalAnswer result;
  result.answer.set_reference(*job.reference_name);
  result.answer.set_distorted(job.distorted->name());
  translation::fill_message(result.answer, assessment, *settings_.models);
  result.error_map = std::move(assessment.error_map);
  if (settings_.options.keep_point_samples)
    result.samples = gather_samples(assessment.point_samples, reference_ranks_);
  return result;
}

}  // namespace pcqa::python
