#pragma once

#include <span>
#include <string_view>

#include "core/metrics/metric_descriptor.h"

namespace pcqa {

// Every registered metric. The first is the default.
std::span<const MetricInfo* const> list_metrics();

// Throws InputError, listing the known names, if no metric has `name`.
const MetricInfo& get_metric(std::string_view name);

// Appends a metric to the built-in ones. Call it at start-up, before any other thread reads the
// registry. `info` must have static storage duration.
void register_metric(const MetricInfo& info);

}  // namespace pcqa
