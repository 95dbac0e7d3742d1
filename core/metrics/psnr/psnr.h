#pragma once

#include <functional>
#include <memory>

#include "core/metrics/metric.h"
#include "core/metrics/psnr/options.h"

namespace pcqa {

// MPEG's D1, D2, colour and reflectance PSNR, as pc_error defines them. See docs/psnr.md.
extern const MetricInfo kPsnr;

// The device-specific part of the metric. psnr::compare_clouds is the CPU's.
using PsnrEvaluator =
    std::function<psnr::Comparison(const MetricInput&, const psnr::Options&, const Workers&)>;

std::unique_ptr<Metric> create_psnr(const Parameters& parameters, PsnrEvaluator evaluator);

}  // namespace pcqa
