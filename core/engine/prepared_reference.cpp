#include "core/engine/prepared_reference.h"

#include <utility>

namespace pcqa {

PreparedReference::PreparedReference(PreparedCloud cloud, const ScoreOptions& options,
                                     const MetricPlan& plan, const Workers& workers)
    : original(std::move(cloud)) {
  const InlierExtent& extent = original.get_inlier_extent(workers);
  if (options.viewing_resolution > 0 && has_perceptual_metric(plan)) {
    if (const ViewingGrid grid(extent, options.viewing_resolution);
        grid.is_coarser_than_reference()) {
      viewing_grid = grid;
      resampled.emplace(grid.resample(original.cloud(), workers), options.search);
    }
  }
  // Built now, so that it overlaps the upload of the first distorted cloud.
  if (needs_cpu_index(plan)) get_viewed().get_index(workers);
  if (has_perceptual_metric(plan))
    checker = std::make_shared<const IntegrityChecker>(get_viewed(), workers);
  if (options.align) {
    aligner = checker && !resampled ? checker
                                    : std::make_shared<const IntegrityChecker>(original, workers);
  }
}

}  // namespace pcqa
