#pragma once

#include <cstddef>
#include <vector>

#include "client/batch/job.h"
#include "client/batch/model_pins.h"
#include "client/batch/result_sink.h"
#include "client/batch/stream_pool.h"

namespace pcqa::batch {

// The work of one `pcqa score` or `pcqa batch` command.
struct JobPlan {
  std::vector<Job> jobs;
  v1::ScoreOptions options;
  // Whether answers must carry the hashes of the bytes that were sent.
  bool needs_fingerprints = false;
};

// Scores the jobs at `job_indices` and passes each answer to all `sinks`, in their order. Jobs that
// share a reference and their settings share a stream, unless that would leave replicas idle. A bad
// job gets an answer with an error. Bad options, a lost server and a model that differs from
// `model_pins`, which may be null, stop the run and throw.
void run_jobs(StreamPool& pool, const JobPlan& plan, const std::vector<std::size_t>& job_indices,
              const ModelPins* model_pins, const std::vector<ResultSink*>& sinks);

}  // namespace pcqa::batch
