#pragma once

#include "core/metrics/metric.h"

namespace pcqa {

// Meynet, Nehmé, Digne and Lavoué, 2020. See docs/pcqm.md.
extern const MetricInfo kPcqm;

}  // namespace pcqa
