#pragma once

#include "core/metrics/metric.h"

namespace pcqa {

// Alexiou and Ebrahimi, 2020. See docs/pointssim.md.
extern const MetricInfo kPointSsim;

}  // namespace pcqa
