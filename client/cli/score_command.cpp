#include <algorithm>
#include <filesystem>
#include <ranges>
#include <utility>

#include "client/batch/frame_matching.h"
#include "client/batch/job_runner.h"
#include "client/batch/sequence_peak.h"
#include "client/cli/commands.h"
#include "client/cli/ordered_sink.h"
#include "client/cli/sequence_sinks.h"
#include "client/cli/status_sink.h"
#include "client/output/metric_catalog.h"

namespace pcqa::cli {
namespace {

// Whether the arguments are patterns or directories.
bool is_sequence(const ScoreCommand& command) {
  std::error_code ignored_error;
  return command.frames ||
         (batch::is_directory(command.reference) &&
          batch::is_directory(command.distorted.front())) ||
         (batch::is_pattern(command.reference) &&
          !std::filesystem::exists(command.reference, ignored_error));
}

std::vector<batch::Job> list_ladder_jobs(const ScoreCommand& command) {
  if (command.frame_offset)
    throw client::InputError("--frame-offset needs --frames or two directories");
  std::vector<batch::Job> jobs;
  for (const std::string& path : command.distorted) {
    batch::Job& job = jobs.emplace_back();
    job.reference = {command.reference, client::escape_invalid_utf8(command.reference)};
    job.distorted = {path, client::escape_invalid_utf8(path)};
    job.normals = {command.scoring.normals, client::escape_invalid_utf8(command.scoring.normals)};
  }
  return jobs;
}

// Frame by frame, so that the clouds that share a reference are answered and printed together.
std::vector<batch::Job> list_sequence_jobs(const ScoreCommand& command) {
  std::optional<batch::FrameRange> frames;
  if (command.frames) frames = batch::parse_frame_range(*command.frames);
  std::vector<std::vector<batch::Job>> sequences;
  std::size_t job_count = 0;
  for (const std::string& distorted : command.distorted) {
    sequences.push_back(batch::list_jobs(
        {}, {command.reference, distorted, command.scoring.normals, frames, command.frame_offset}));
    job_count += sequences.back().size();
    if (job_count > batch::kMaxJobs) {
      throw client::InputError("one run is limited to " + std::to_string(batch::kMaxJobs) +
                               " frames");
    }
  }
  std::vector<batch::Job> jobs;
  for (std::size_t frame = 0; jobs.size() < job_count; ++frame) {
    for (std::size_t index = 0; index < sequences.size(); ++index) {
      if (frame >= sequences[index].size()) continue;
      jobs.emplace_back(std::move(sequences[index][frame])).source_index = index;
    }
  }
  return jobs;
}

std::vector<std::size_t> list_job_indices(const batch::JobPlan& plan) {
  return std::views::iota(0UZ, plan.jobs.size()) | std::ranges::to<std::vector>();
}

class PrinterSink : public batch::ResultSink {
 public:
  PrinterSink(output::Format format, output::AnswerSeries series, output::MetricLister list_metrics)
      : printer_(output::make_answer_printer(format, series, std::move(list_metrics))) {}

  void add_answer(std::size_t /*job_index*/, const v1::Answer& answer) override {
    printer_->add_answer(answer);
  }
  void finish() { printer_->finish(); }

 private:
  std::unique_ptr<output::AnswerPrinter> printer_;
};

// Describe makes a private server load all its models, so this calls it only where it must.
ExitStatus score_ladder(const ScoreCommand& command, const batch::JobPlan& plan,
                        const client::Client& client, ErrorMapFiles& maps) {
  bool is_server_lost = false;
  const auto list_metrics = [&]() -> std::vector<std::string> {
    const auto& requested = plan.options.metrics();
    if (!requested.empty()) return {requested.begin(), requested.end()};
    if (is_server_lost) return {""};
    return output::list_selected_metrics(client.describe(), plan.options);
  };
  PrinterSink printer(
      command.format,
      plan.jobs.size() == 1 ? output::AnswerSeries::kPair : output::AnswerSeries::kLadder,
      list_metrics);
  StatusSink status;
  const gates::GateFlags& gate_flags = command.scoring.gates;
  GateSink gate_sink(gate_flags.empty() ? gates::ResultGates()
                                        : gates::ResultGates(gate_flags, client.describe(),
                                                             plan.options, /*has_frames=*/false),
                     plan.jobs, status);
  OrderedSink ordered({&printer, &status, &gate_sink});
  batch::StreamPool pool(client);
  try {
    batch::run_jobs(pool, plan, list_job_indices(plan), nullptr, {&maps, &ordered});
  } catch (const client::InputError& error) {
    ordered.fail_remaining_jobs(plan.jobs, error.what(), v1::Error::CAUSE_BAD_INPUT);
  } catch (const client::ServerError& error) {
    is_server_lost = true;
    ordered.fail_remaining_jobs(plan.jobs, error.what(), v1::Error::CAUSE_INTERNAL);
  }
  printer.finish();
  return status.exit_status();
}

ExitStatus score_sequences(const ScoreCommand& command, batch::JobPlan& plan,
                           const client::Client& client, ErrorMapFiles& maps) {
  const v1::DescribeResponse server = client.describe();
  set_selected_metrics(server, plan.options);
  StatusSink status;
  GateSink gate_sink({command.scoring.gates, server, plan.options, /*has_frames=*/true}, plan.jobs,
                     status);
  batch::StreamPool pool(client, plan.options.has_error_map() ? 1 : 0);
  const batch::ModelPins model_pins(server, plan.options);
  batch::assign_sequence_peaks(pool, server, plan.options, plan.jobs);

  PrinterSink printer(command.format, output::AnswerSeries::kSequence,
                      [&] { return output::list_selected_metrics(server, plan.options); });
  SummarySink summaries(command.reference, command.distorted, plan, server);
  FlickerSink flicker_sink(plan, {&printer, &summaries, &status, &gate_sink});
  OrderedSink ordered({&flicker_sink});
  try {
    batch::run_jobs(pool, plan, list_job_indices(plan), &model_pins, {&maps, &ordered});
  } catch (const client::ServerError& error) {
    ordered.fail_remaining_jobs(plan.jobs, error.what(), v1::Error::CAUSE_INTERNAL);
  }
  printer.finish();
  gate_sink.check_flicker_coverage(flicker_sink.list_untested_sequences());
  summaries.print_summaries(command.format, status);
  return status.exit_status();
}

}  // namespace

ExitStatus run(const ScoreCommand& command) {
  const bool has_frames = is_sequence(command);
  batch::JobPlan plan{has_frames ? list_sequence_jobs(command) : list_ladder_jobs(command),
                      make_score_options(command.scoring)};
  for (batch::Job& job : plan.jobs) job.settings.input = command.scoring.input;
  ErrorMapFiles maps(command.error_map, plan.jobs);
  maps.add_to_options(plan.options);
  const ServerConnection connection(command.service);
  const ExitStatus status = has_frames ? score_sequences(command, plan, connection.client(), maps)
                                       : score_ladder(command, plan, connection.client(), maps);
  return std::max(status, maps.has_failed() ? ExitStatus::kBadInput : ExitStatus::kSuccess);
}

}  // namespace pcqa::cli
