#pragma once

#include "client/batch/job.h"
#include "client/library/cloud_source.h"
#include "pcqa/v1/service.pb.h"

// Translates a job into the client library's terms.
namespace pcqa::batch {

// The run's `options` with the job's own settings applied.
v1::ScoreOptions make_job_options(v1::ScoreOptions options, const JobSettings& settings);

client::CloudSource make_cloud_source(const CloudFile& file, const InputSettings& settings);

}  // namespace pcqa::batch
