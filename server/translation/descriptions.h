#pragma once

#include "core/model/model_store.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::translation {

// Adds the metrics, and the version and penalties of the rules.
void add_metric_descriptions(v1::DescribeResponse& response);

// Parses every built-in model.
void add_model_descriptions(v1::DescribeResponse& response, const ModelStore& models);

}  // namespace pcqa::translation
