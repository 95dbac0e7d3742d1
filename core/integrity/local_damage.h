#pragma once

#include "core/integrity/region_errors.h"

namespace pcqa::integrity {

// Viewers of LS-PCQA rate local damage 0.6 to 1.1 below a model. This takes 1.3 from a score of 5.
inline constexpr double kMaxLocalSeverity = 0.4;

// The region whose error stands out most from the rest of the cloud.
struct LocalDamage {
  double severity = 0;    // 0 if no region stands out.
  double mean_error = 0;  // In the region: a distance in voxels, or a colour difference in levels.
  Vec3f centre{};         // In the grid.
  float radius = 0;
};

// From 0 at an `excess` of 0 towards kMaxLocalSeverity, of which it is 63% at 1.
double compute_local_severity(double excess);

LocalDamage find_geometry_damage(const RegionErrors& errors);
LocalDamage find_colour_damage(const RegionErrors& errors);

// Whether `damage` is a hole: the distorted points nearest to it are on the reference's surface.
bool is_hole(const LocalDamage& damage, const RegionErrors& errors, const CloudIndex& reference);

}  // namespace pcqa::integrity
