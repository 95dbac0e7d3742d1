#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "client/analysis/flicker.h"
#include "client/batch/job_runner.h"
#include "client/batch/sequence_summary.h"
#include "client/cli/status_sink.h"
#include "client/output/answer_printer.h"

// Sinks for `pcqa score` on sequences. Both need the answers in frame order.
namespace pcqa::cli {

// Adds flicker findings to answers, and forwards them.
class FlickerSink : public batch::ResultSink {
 public:
  FlickerSink(const batch::JobPlan& plan, std::vector<batch::ResultSink*> sinks)
      : plan_(plan), sinks_(std::move(sinks)) {}

  void add_answer(std::size_t job_index, const v1::Answer& answer) override;

  // The index of the first job of each sequence that could not be tested for flicker.
  std::vector<std::size_t> list_untested_sequences() const;

 private:
  struct Sequence {
    std::size_t first_job_index = 0;
    analysis::FlickerDetector detector;
  };

  const batch::JobPlan& plan_;
  std::vector<batch::ResultSink*> sinks_;
  std::map<std::size_t, Sequence> sequences_;  // By Job::source_index.
};

// Keeps a summary for each distorted sequence.
class SummarySink : public batch::ResultSink {
 public:
  SummarySink(const std::string& reference, const std::vector<std::string>& distorted,
              const batch::JobPlan& plan, const v1::DescribeResponse& server);

  void add_answer(std::size_t job_index, const v1::Answer& answer) override;

  // A measure that cannot be pooled is reported to `status`.
  void print_summaries(output::Format format, StatusSink& status) const;

 private:
  const std::vector<batch::Job>& jobs_;
  std::vector<batch::SequenceSummary> summaries_;
  std::map<std::string, std::string> difference_lines_;  // By metric.
};

}  // namespace pcqa::cli
