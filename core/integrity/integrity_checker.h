#pragma once

#include <cstdint>
#include <optional>

#include "core/base/workers.h"
#include "core/cloud/channels.h"
#include "core/cloud/deduplicate.h"
#include "core/cloud/far_outliers.h"
#include "core/integrity/coverage.h"
#include "core/integrity/integrity_report.h"

namespace pcqa {

class PreparedCloud;

// The rules that complement a model: gross failures, local damage and visibility.
// docs/gross-failures.md describes them. No cloud may be empty.
class IntegrityChecker {
 public:
  // Upper bound in bytes, independent of the point count.
  static constexpr std::uint64_t kMemoryBytes = 8 << 20;

  // `reference` must outlive the checker.
  IntegrityChecker(PreparedCloud& reference, const Workers& workers);

  // `reference` holds the constructor's cloud, and `distorted` has its origin. `channels` is what
  // the request selected: kAll also compares the reflectance of clouds without colour.
  // A visible error above `max_loss`, which cannot affect the caller's scores, may be
  // underestimated.
  IntegrityReport check_distorted(PreparedCloud& reference, PreparedCloud& distorted,
                                  Channels channels, double max_loss, const Workers& workers) const;

  // Removes a scale or an offset from `distorted`, and returns a finding if there was one. In both
  // cases `distorted` is rebased to the reference's origin.
  std::optional<Finding> align(MergedCloud& distorted, const Workers& workers) const;

 private:
  struct Alignment {
    ScaleTranslation between_files;
    integrity::Coverage coverage;  // After the alignment.
  };

  struct Comparison;

  void check_geometry(const Comparison& comparison, IntegrityReport& report) const;
  void check_stray_points(const Comparison& comparison, IntegrityReport& report) const;
  void check_colours(const Comparison& comparison, IntegrityReport& report,
                     const Workers& workers) const;
  FindingLocation locate_in_file(const Vec3f& grid_centre, float grid_radius) const;
  ScaleTranslation get_grid_transform(const MergedCloud& distorted,
                                      const ScaleTranslation& alignment = {}) const;
  integrity::Coverage compute_coverage(const MergedCloud& distorted,
                                       const ScaleTranslation& to_grid,
                                       const Workers& workers) const;
  Alignment estimate_alignment(const MergedCloud& distorted, const integrity::Coverage& unaligned,
                               const Workers& workers) const;
  std::optional<IntegrityViolation> detect_misalignment(const MergedCloud& distorted,
                                                        const integrity::Coverage& unaligned,
                                                        const Workers& workers) const;

  const MergedCloud& reference_;
  RobustExtent extent_;
  double grid_resolution_;  // The reference's size, in voxels.
  ScaleTranslation reference_to_grid_;
  registration::VoxelGridSummary summary_;
  InlierExtent inliers_;
  Aabbf inlier_grid_bounds_;
};

}  // namespace pcqa
