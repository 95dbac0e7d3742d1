#pragma once

#include <optional>

#include "core/base/workers.h"
#include "core/cloud/cloud.h"
#include "core/engine/assessment.h"

namespace pcqa {

// Empty if the cloud has no colour or no points.
std::optional<Vec3d> compute_mean_rgb(const Cloud& cloud, const Workers& workers);

// Empty if the cloud has no reflectance.
std::optional<double> compute_mean_reflectance(const Cloud& cloud, const Workers& workers);

// The counts that are known before duplicates are merged.
CloudCounts count_input(const Cloud& cloud);

}  // namespace pcqa
