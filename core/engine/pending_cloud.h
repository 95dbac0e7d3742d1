#pragma once

#include <map>
#include <string>

#include "core/engine/assessment.h"
#include "core/metrics/metric.h"

namespace pcqa {

// A distorted cloud between Scorer::prepare and Scorer::score.
struct PendingCloud {
  PreparedCloud cloud;
  std::string name;
  Channels channels;  // Those that both clouds have, of the requested ones.
  Assessment assessment;
  std::optional<Finding> alignment;
  std::map<const Metric*, Measurement> measurements{};  // From Scorer::measure_together.
};

}  // namespace pcqa
