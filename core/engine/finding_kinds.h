#pragma once

#include <string_view>
#include <vector>

#include "core/metrics/metric_descriptor.h"

namespace pcqa {

// Every Finding::kind that a result of `metric` can have.
std::vector<std::string_view> list_finding_kinds(const MetricInfo& metric);

}  // namespace pcqa
