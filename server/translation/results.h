#pragma once

#include "core/engine/assessment.h"
#include "core/engine/cloud_summary.h"
#include "core/model/model_store.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::translation {

// Sets the results and the counts.
void fill_message(v1::Answer& message, const Assessment& assessment, const ModelStore& models);

// Sets all but the name.
void fill_message(v1::InspectResponse& message, const CloudSummary& summary);

}  // namespace pcqa::translation
