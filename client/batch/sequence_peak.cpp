#include "client/batch/sequence_peak.h"

#include <algorithm>
#include <map>
#include <mutex>

#include "client/batch/job_request.h"
#include "client/output/metric_catalog.h"

namespace pcqa::batch {
namespace {

// Whether a requested metric has a `peak` parameter that `options` leaves unset.
bool needs_peak(const v1::DescribeResponse& server, const v1::ScoreOptions& options) {
  const auto& parameters = options.parameters();
  return !parameters.contains("peak") &&
         std::ranges::any_of(options.metrics(), [&](const std::string& name) {
           const v1::MetricDescription* metric = output::find_metric(server, name);
           return metric != nullptr && !parameters.contains(name + ".peak") &&
                  std::ranges::contains(metric->parameters(), "peak",
                                        &v1::ParameterDescription::name);
         });
}

struct Inspection {
  double peak = 0;
  std::string timeout_message;  // Empty unless the call timed out.
};

// Keyed by the reference's path and its input settings.
using Inspections = std::map<std::pair<std::string, InputSettings>, Inspection>;

void inspect_peaks(StreamPool& pool, Inspections& inspections) {
  std::mutex mutex;
  auto next = inspections.begin();
  pool.run_until_done([&] {
    std::unique_lock lock(mutex);
    if (next == inspections.end()) return false;
    auto& [file, inspection] = *next++;
    lock.unlock();
    try {
      inspection.peak =
          pool.client().inspect(make_cloud_source({file.first, file.first}, file.second)).peak();
    } catch (const client::InputError&) {
      // The frame will fail, by name, when it is scored.
      inspection.peak = 0;
    } catch (const client::TimeoutError& error) {
      inspection.timeout_message = error.what();
    }
    return true;
  });
}

}  // namespace

void assign_sequence_peaks(StreamPool& pool, const v1::DescribeResponse& server,
                           const v1::ScoreOptions& options, std::vector<Job>& jobs) {
  std::vector<Job*> frames;
  Inspections inspections;
  for (Job& job : jobs) {
    if (job.sequence.empty() || !needs_peak(server, make_job_options(options, job.settings)))
      continue;
    frames.push_back(&job);
    inspections.try_emplace({job.reference.path, job.settings.input});
  }
  if (frames.empty()) return;
  inspect_peaks(pool, inspections);

  std::map<std::string, double> sequence_peaks;
  for (Job* job : frames) {
    const Inspection& inspection = inspections.at({job->reference.path, job->settings.input});
    double& peak = sequence_peaks[job->sequence];
    peak = std::max(peak, inspection.peak);
    // The sequence's peak may be too small for this frame, so it must not be scored.
    if (inspection.timeout_message.empty() || !job->error.empty()) continue;
    job->error = job->reference.name + ": " + inspection.timeout_message;
    job->has_timed_out = true;
  }
  for (Job* job : frames) job->settings.sequence_peak = sequence_peaks[job->sequence];
}

}  // namespace pcqa::batch
