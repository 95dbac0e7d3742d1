#pragma once

#include "core/cloud/cloud.h"
#include "core/engine/assessment.h"

namespace pcqa {

// Adds what the decoder noted about the two clouds: findings, and a colour range other than 8 bits.
// Removes the score, and gives the reason, if no perceptual score applies to one of them.
void annotate_with_inputs(MetricResult& result, const Cloud& reference, const Cloud& distorted,
                          Channels channels);

}  // namespace pcqa
