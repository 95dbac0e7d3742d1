#pragma once

#include "core/metrics/metric.h"

namespace pcqa {

// Javaheri, Brites, Pereira and Ascenso, 2020 and 2021. See docs/point-to-distribution.md.
extern const MetricInfo kPointToDistribution;

}  // namespace pcqa
