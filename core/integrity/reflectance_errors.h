#pragma once

#include <optional>
#include <span>

#include "core/integrity/integrity_report.h"
#include "core/integrity/region_errors.h"

namespace pcqa::integrity {

// Returns `wrong_reflectance` if the reference's reflectance varies, and that of `distorted` is
// absent, constant, or different by more than coding explains. `matches` must be in tree order.
std::optional<IntegrityViolation> check_reflectance(const Cloud& reference, const Cloud& distorted,
                                                    std::span<const PointMatch> matches);

}  // namespace pcqa::integrity
