#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "core/metrics/metric.h"

namespace pcqa {

// Zhou, Alexiou, Viola and Cesar, 2025. See docs/pointpca2.md.
extern const MetricInfo kPointPca2;

// The device-specific part of the metric: returns the pooled predictors for neighbourhoods of `k`
// points. The queries are the points of `sample`, or all of the reference's if `sample` is null.
using PointPca2Evaluator = std::function<std::vector<double>(
    const MetricInput& input, std::size_t k, const CloudIndex* sample, const Workers& workers)>;

// Like kPointPca2.create, with the evaluator of another device.
std::unique_ptr<Metric> create_pointpca2(const Parameters& parameters, PointPca2Evaluator evaluate);

}  // namespace pcqa
