#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "client/batch/batch.h"
#include "client/batch/progress_bar.h"
#include "client/cli/commands.h"
#include "client/cli/status_sink.h"
#include "client/output/terminal.h"

namespace pcqa::cli {
namespace {

// Each parameter of the requested metrics, as NAME and as METRIC.NAME.
std::vector<std::string> list_parameter_names(const v1::DescribeResponse& server,
                                              const v1::ScoreOptions& options) {
  std::vector<std::string> names;
  for (const v1::MetricDescription& metric : server.metrics()) {
    if (!std::ranges::contains(options.metrics(), metric.name())) continue;
    for (const v1::ParameterDescription& parameter : metric.parameters()) {
      names.push_back(parameter.name());
      names.push_back(metric.name() + "." + parameter.name());
    }
  }
  return names;
}

void report_outdated_scores(const batch::Batch& batch, const std::string& output) {
  if (batch.outdated_count() > 0) {
    output::print_error(fmt::format(
        "{}: the scores of {} jobs are from another version of the scoring rules; {}", output,
        batch.outdated_count(),
        batch.pending_count() > 0 ? "they are scored again, so that the file has one version"
                                  : "to score them again, choose another --output"));
  }
  if (!batch.backup_path().empty()) {
    output::print_error(fmt::format(
        "{}: before scores from other scoring rules are replaced, the file is copied to {}", output,
        batch.backup_path()));
  }
}

void apply_gates(const gates::ResultGates& gates, const batch::Batch& batch,
                 const BatchCommand& command, StatusSink& status) {
  GateSink gate_sink(gates, batch.jobs(), status);
  batch.replay_answers(gate_sink);
  gate_sink.check_flicker_coverage(batch.flicker_untested_jobs());
  const bool keeps_outdated_scores = batch.outdated_count() > 0 && batch.pending_count() == 0;
  if (keeps_outdated_scores && !command.scoring.gates.finding_kinds.empty()) {
    status.report_failure(ExitStatus::kBadInput,
                          command.output +
                              ": --fail-on cannot test results from other scoring "
                              "rules, which report other findings; choose another --output");
  } else if (gate_sink.has_untestable_job() && batch.pending_count() < batch.job_count()) {
    output::print_error(command.output +
                        ": if an earlier release wrote the kept results, they lack "
                        "newer values; to score them again, choose another --output");
  }
}

}  // namespace

ExitStatus run(const BatchCommand& command) {
  const ScoringFlags& flags = command.scoring;
  v1::ScoreOptions options = make_score_options(flags);
  const ServerConnection connection(command.service);
  const v1::DescribeResponse server = connection.client().describe();
  set_selected_metrics(server, options);
  batch::Manifest manifest = batch::read_manifest(
      command.manifest,
      {list_parameter_names(server, options), flags.input,
       flags.normals.empty() ? "" : std::filesystem::absolute(flags.normals).string()});
  if (!manifest.parameter_names.empty()) {
    output::print_error(fmt::format("{}: these columns set parameters for their rows: {}",
                                    command.manifest, fmt::join(manifest.parameter_names, ", ")));
  }
  const bool has_frames =
      std::ranges::any_of(manifest.jobs, [](const batch::Job& job) { return !job.frame.empty(); });
  const gates::ResultGates gates(flags.gates, server, options, has_frames);
  batch::StreamPool pool(connection.client(), command.streams);
  batch::Batch batch({command.manifest, command.output, command.overwrite}, std::move(manifest),
                     options, pool, server);
  report_outdated_scores(batch, command.output);

  StatusSink status;
  try {
    batch::ProgressBar progress("Scoring", batch.pending_count());
    batch.run_pending_jobs({&status, &progress});
  } catch (const std::exception& error) {
    const ExitStatus failure = report_error(error);
    if (status.scored_count() > 0) {
      output::print_error(command.output + ": unfinished; the same command resumes it");
    }
    return std::max(status.exit_status(), failure);
  }
  if (!flags.gates.empty()) apply_gates(gates, batch, command, status);
  output::print_error(fmt::format("{}: {} scored, {} kept from before, {} failed", command.output,
                                  status.scored_count(), batch.job_count() - batch.pending_count(),
                                  status.failed_count()));
  return status.exit_status();
}

}  // namespace pcqa::cli
