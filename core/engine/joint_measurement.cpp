#include "core/engine/joint_measurement.h"

#include <utility>
#include <vector>

#include "core/engine/time_stage.h"

namespace pcqa {

bool can_measure_jointly(const PlannedMetric& planned) {
  return planned.metric->can_measure_together() && !planned.provides_samples;
}

void measure_jointly(const PlannedMetric& planned, PreparedCloud& reference,
                     std::span<const std::shared_ptr<PendingCloud>> clouds,
                     std::uint64_t cache_budget_bytes, const Workers& workers) {
  const auto has_enough_points = [&](const PreparedCloud& prepared) {
    return prepared.cloud().points.size() >= planned.metric->get_min_point_count();
  };
  if (!has_enough_points(reference)) return;
  std::vector<PendingCloud*> members;
  std::vector<MetricInput> inputs;
  for (const std::shared_ptr<PendingCloud>& pending : clouds) {
    if (!has_enough_points(pending->cloud)) continue;
    members.push_back(pending.get());
    // The reference and the options determine the channels of every cloud that can be prepared.
    inputs.push_back({reference, pending->cloud, pending->channels, {}, cache_budget_bytes});
  }
  if (inputs.empty()) return;

  std::vector<StageTime> stages;
  std::vector<Measurement> measurements = time_stage(planned.info->name, stages, [&] {
    return planned.metric->measure_together(inputs, workers);
  });
  StageTime share = stages.front();
  share.elapsed /= std::ssize(members);
  for (std::size_t i = 0; i < members.size(); ++i) {
    members[i]->measurements[planned.metric.get()] = std::move(measurements[i]);
    members[i]->assessment.stages.push_back(share);
  }
}

}  // namespace pcqa
