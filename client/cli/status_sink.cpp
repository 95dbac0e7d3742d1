#include "client/cli/status_sink.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/analysis/flicker.h"
#include "client/output/terminal.h"

namespace pcqa::cli {

ExitStatus get_exit_status(const v1::Error& error) {
  return error.cause() == v1::Error::CAUSE_BAD_INPUT || error.cause() == v1::Error::CAUSE_OVER_LIMIT
             ? ExitStatus::kBadInput
             : ExitStatus::kServerFailed;
}

ExitStatus get_exit_status(const gates::Violation& violation) {
  return violation.kind == gates::Violation::Kind::kFailed ? ExitStatus::kGateFailed
                                                           : ExitStatus::kBadInput;
}

void StatusSink::add_answer(std::size_t /*job_index*/, const v1::Answer& answer) {
  bool has_failed = answer.has_error();
  if (has_failed) report_failure(get_exit_status(answer.error()), answer.error().message());
  for (const v1::MetricResult& result : answer.results()) {
    if (!result.has_error()) continue;
    has_failed = true;
    report_failure(ExitStatus::kBadInput, fmt::format("{}: {} failed: {}", answer.distorted(),
                                                      result.metric(), result.error()));
  }
  ++(has_failed ? failed_count_ : scored_count_);
}

void StatusSink::report_failure(ExitStatus status, const std::string& message) {
  exit_status_ = std::max(exit_status_, status);
  if (message != last_message_) output::print_error(message);
  last_message_ = message;
}

void GateSink::add_answer(std::size_t job_index, const v1::Answer& answer) {
  for (const gates::Violation& violation : gates_.check_answer(answer)) {
    report_violation(job_index, violation);
  }
}

void GateSink::check_flicker_coverage(const std::vector<std::size_t>& job_indices) {
  if (!gates_.has_finding_kind(analysis::kFlickerKind)) return;
  for (const std::size_t job_index : job_indices) {
    report_violation(job_index,
                     {gates::Violation::Kind::kUntestable,
                      "--fail-on flicker cannot test this sequence: it needs two or more "
                      "distinct frames, each with a result for colour"});
  }
}

void GateSink::report_violation(std::size_t job_index, const gates::Violation& violation) {
  const batch::Job& job = jobs_[job_index];
  has_untestable_job_ |= violation.kind == gates::Violation::Kind::kUntestable;
  status_.report_failure(
      get_exit_status(violation),
      fmt::format("{}{}: {}", job.distorted.name,
                  job.frame.empty() ? "" : " (frame " + job.frame + ")", violation.message));
}

}  // namespace pcqa::cli
