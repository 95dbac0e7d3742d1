#pragma once

#include "core/metrics/metric.h"

namespace pcqa {

// Alexiou, Zhou, Viola and Cesar, 2024. See docs/pointpca.md.
extern const MetricInfo kPointPca;

}  // namespace pcqa
