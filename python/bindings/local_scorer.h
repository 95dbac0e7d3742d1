#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/engine/scorer.h"
#include "pcqa/v1/service.pb.h"
#include "python/bindings/cloud_input.h"

namespace pcqa::python {

struct Settings {
  ScoreOptions options;
  int thread_count = 0;
  std::shared_ptr<const ModelStore> models;
};

// What a server would send for one distorted cloud, and the per-point values.
struct LocalAnswer {
  v1::Answer answer;
  std::string error_map;
  PointSamples samples;  // One row for each finite point of the reference, in its input order.
};

// The answer that reports `error`.
LocalAnswer make_error_answer(const InputError& error);

// One distorted cloud to score.
struct ScoringJob {
  const std::string* reference_name;
  const CloudInput* distorted;
  LocalAnswer* result;  // An invalid cloud becomes its error.
};

// Decodes and scores CloudInputs as the server does its uploads. It does not need the GIL.
class LocalScorer {
 public:
  LocalScorer(const Settings& settings, const CloudInput& reference, std::uint64_t cache_bytes,
              const Workers& workers);

  // Several clouds are measured in one pass over the reference, as far as their memory allows.
  void run_jobs(std::span<const ScoringJob> jobs, const Workers& workers);

 private:
  // Runs the first jobs, at least one, and returns their number.
  std::size_t run_group(std::span<const ScoringJob> jobs, const Workers& workers);
  LocalAnswer make_answer(const ScoringJob& job, Assessment assessment) const;

  const Settings settings_;
  Scorer scorer_;
  DecodeOptions distorted_options_;
  LargeArray<std::uint32_t> reference_ranks_;  // In input order. Only for per-point values.
};

}  // namespace pcqa::python
