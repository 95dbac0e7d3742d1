#pragma once

#include <chrono>
#include <cstddef>
#include <string>

#include "client/batch/result_sink.h"

namespace pcqa::batch {

// A bar with the time left, on standard error. It draws nothing unless that is a terminal.
class ProgressBar : public ResultSink {
 public:
  ProgressBar(std::string activity, std::size_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() override;

  void add_answer(std::size_t /*job_index*/, const v1::Answer& /*answer*/) override { advance(); }

  void advance();

 private:
  using Clock = std::chrono::steady_clock;

  void draw();

  std::string activity_;
  std::size_t total_;
  std::size_t done_ = 0;
  bool enabled_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace pcqa::batch
