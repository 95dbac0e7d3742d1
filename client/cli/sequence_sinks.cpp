#include "client/cli/sequence_sinks.h"

#include <cstdio>

#include "client/batch/frame_brightness.h"
#include "client/output/terminal.h"
#include "client/output/text_view.h"

namespace pcqa::cli {

void FlickerSink::add_answer(std::size_t job_index, const v1::Answer& answer) {
  Sequence& sequence =
      sequences_.try_emplace(plan_.jobs[job_index].source_index, Sequence{job_index, {}})
          .first->second;
  const bool compares_colour = plan_.options.channels() != v1::CHANNELS_GEOMETRY_ONLY;
  v1::Answer annotated = answer;
  if (const auto message = sequence.detector.add_frame(
          compares_colour ? batch::get_frame_brightness(answer) : std::nullopt)) {
    for (v1::MetricResult& result : *annotated.mutable_results()) {
      v1::Finding& finding = *result.add_findings();
      finding.set_kind(analysis::kFlickerKind);
      finding.set_message(*message);
    }
  }
  for (batch::ResultSink* sink : sinks_) sink->add_answer(job_index, annotated);
}

std::vector<std::size_t> FlickerSink::list_untested_sequences() const {
  std::vector<std::size_t> job_indices;
  for (const auto& [source_index, sequence] : sequences_) {
    if (!sequence.detector.has_tested_sequence()) job_indices.push_back(sequence.first_job_index);
  }
  return job_indices;
}

SummarySink::SummarySink(const std::string& reference, const std::vector<std::string>& distorted,
                         const batch::JobPlan& plan, const v1::DescribeResponse& server)
    : jobs_(plan.jobs) {
  for (const std::string& name : distorted)
    summaries_.emplace_back(reference, name, server, plan.options);
}

void SummarySink::add_answer(std::size_t job_index, const v1::Answer& answer) {
  summaries_[jobs_[job_index].source_index].add_frame(jobs_[job_index], answer);
  for (const v1::MetricResult& result : answer.results()) {
    if (result.has_resolvable_difference()) {
      difference_lines_[result.metric()] = output::format_resolvable_difference(result);
    }
  }
}

void SummarySink::print_summaries(output::Format format, StatusSink& status) const {
  for (const batch::SequenceSummary& summary : summaries_) {
    for (const std::string& error : summary.list_pooling_errors()) {
      status.report_failure(ExitStatus::kBadInput, error);
    }
    if (format == output::Format::kCsv) {
      // Every row of the table is a frame, as the programs that read it expect.
      std::fputs(summary.format_text().c_str(), stderr);
    } else {
      output::print(format == output::Format::kJson ? summary.format_json()
                                                    : summary.format_text());
    }
  }
  if (format != output::Format::kText || summaries_.size() < 2) return;
  for (const auto& [metric, line] : difference_lines_) output::print("\n" + line);
}

}  // namespace pcqa::cli
