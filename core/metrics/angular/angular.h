#pragma once

#include "core/metrics/metric.h"

namespace pcqa {

// Angular (plane-to-plane) similarity: Alexiou and Ebrahimi, 2018. See docs/angular.md.
extern const MetricInfo kAngular;

}  // namespace pcqa
