#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/batch/job.h"
#include "client/batch/result_sink.h"
#include "client/cli/exit_status.h"
#include "client/gates/result_gates.h"

namespace pcqa::cli {

ExitStatus get_exit_status(const v1::Error& error);
ExitStatus get_exit_status(const gates::Violation& violation);

// Reports failed clouds and metrics on standard error, and keeps the run's exit status.
class StatusSink : public batch::ResultSink {
 public:
  void add_answer(std::size_t job_index, const v1::Answer& answer) override;

  // Prints `message` unless it repeats the previous one, as the error of a shared reference does.
  void report_failure(ExitStatus status, const std::string& message);

  ExitStatus exit_status() const { return exit_status_; }
  std::size_t scored_count() const { return scored_count_; }
  // Jobs that failed under at least one metric.
  std::size_t failed_count() const { return failed_count_; }

 private:
  ExitStatus exit_status_ = ExitStatus::kSuccess;
  std::size_t scored_count_ = 0;
  std::size_t failed_count_ = 0;
  std::string last_message_;
};

// Applies gates to each answer, and reports their violations with the job's file and frame.
class GateSink : public batch::ResultSink {
 public:
  GateSink(gates::ResultGates gates, const std::vector<batch::Job>& jobs, StatusSink& status)
      : gates_(std::move(gates)), jobs_(jobs), status_(status) {}

  void add_answer(std::size_t job_index, const v1::Answer& answer) override;

  // `job_indices` has a job of each sequence that could not be tested for flicker.
  void check_flicker_coverage(const std::vector<std::size_t>& job_indices);

  // Whether a gate had nothing to test in some job.
  bool has_untestable_job() const { return has_untestable_job_; }

 private:
  void report_violation(std::size_t job_index, const gates::Violation& violation);

  gates::ResultGates gates_;
  const std::vector<batch::Job>& jobs_;
  StatusSink& status_;
  bool has_untestable_job_ = false;
};

}  // namespace pcqa::cli
