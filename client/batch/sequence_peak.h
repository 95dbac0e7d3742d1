#pragma once

#include <vector>

#include "client/batch/job.h"
#include "client/batch/stream_pool.h"

namespace pcqa::batch {

// Gives all frames of each sequence the largest PSNR peak that any of its references needs. That
// takes one more upload of each reference, and happens only if the options leave the peak unset.
// A job whose reference times out in that upload gets an error.
void assign_sequence_peaks(StreamPool& pool, const v1::DescribeResponse& server,
                           const v1::ScoreOptions& options, std::vector<Job>& jobs);

}  // namespace pcqa::batch
