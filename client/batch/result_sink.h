#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "pcqa/v1/service.pb.h"

namespace pcqa::batch {

// An output of the job runner: a printer, a results file, error maps, a progress bar.
class ResultSink {
 public:
  virtual ~ResultSink() = default;

  // Takes a part of the job's error map, as client::ErrorMapHandler does. A run with error
  // maps must have a single stream.
  virtual void add_error_map_chunk(std::size_t /*job_index*/, std::uint64_t /*offset*/,
                                   std::string_view /*bytes*/) {}

  // Called once for each job, in any order but never concurrently.
  virtual void add_answer(std::size_t job_index, const v1::Answer& answer) = 0;
};

}  // namespace pcqa::batch
