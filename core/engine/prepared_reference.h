#pragma once

#include <memory>
#include <optional>

#include "core/engine/metric_plan.h"
#include "core/integrity/integrity_checker.h"
#include "core/integrity/viewing_grid.h"
#include "core/metrics/prepared_cloud.h"

namespace pcqa {

// The reference, and all that a Scorer derives from it once.
struct PreparedReference {
  PreparedReference(PreparedCloud cloud, const ScoreOptions& options, const MetricPlan& plan,
                    const Workers& workers);

  // What the perceptual metrics and the rules compare with.
  PreparedCloud& get_viewed() { return resampled ? *resampled : original; }

  PreparedCloud original;
  // Both are set if ScoreOptions::viewing_resolution is lower than the reference's own.
  std::optional<ViewingGrid> viewing_grid;
  std::optional<PreparedCloud> resampled;
  // Of get_viewed(), if a perceptual metric is requested.
  std::shared_ptr<const IntegrityChecker> checker;
  // Of `original`, if ScoreOptions::align is set. It is `checker` where the clouds are the same.
  std::shared_ptr<const IntegrityChecker> aligner;
};

}  // namespace pcqa
