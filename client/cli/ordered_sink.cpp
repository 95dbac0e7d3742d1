#include "client/cli/ordered_sink.h"

#include "client/library/error_answer.h"

namespace pcqa::cli {

void OrderedSink::add_answer(std::size_t job_index, const v1::Answer& answer) {
  buffered_.emplace(job_index, answer);
  while (const auto node = buffered_.extract(next_index_)) {
    ++next_index_;
    for (batch::ResultSink* sink : sinks_) sink->add_answer(node.key(), node.mapped());
  }
}

void OrderedSink::fail_remaining_jobs(const std::vector<batch::Job>& jobs,
                                      const std::string& message, v1::Error::Cause cause) {
  while (next_index_ < jobs.size()) {
    const batch::Job& job = jobs[next_index_];
    add_answer(next_index_,
               client::make_error_answer(job.reference.name, job.distorted.name, message, cause));
  }
}

}  // namespace pcqa::cli
