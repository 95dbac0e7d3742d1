#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "client/batch/job.h"
#include "client/batch/result_sink.h"

namespace pcqa::cli {

// Forwards answers to other sinks in the order of the jobs.
class OrderedSink : public batch::ResultSink {
 public:
  explicit OrderedSink(std::vector<batch::ResultSink*> sinks) : sinks_(std::move(sinks)) {}

  void add_answer(std::size_t job_index, const v1::Answer& answer) override;

  // Forwards the buffered answers, and an error for every other job that has no answer.
  void fail_remaining_jobs(const std::vector<batch::Job>& jobs, const std::string& message,
                           v1::Error::Cause cause);

 private:
  std::vector<batch::ResultSink*> sinks_;
  std::map<std::size_t, v1::Answer> buffered_;
  std::size_t next_index_ = 0;
};

}  // namespace pcqa::cli
