#pragma once

#include <condition_variable>
#include <mutex>

#include "server/clock.h"

namespace pcqa::server {

// Tells a stream's job whether the next distorted cloud has been decoded, in which case the job may
// leave its clouds to that one's job, which measures them together.
class CloudHandoff {
 public:
  enum class State { kUndecided, kNextCloudReady, kNoNextCloud };

  void set_state(State state) {
    const std::scoped_lock lock(mutex_);
    state_ = state;
    changed_.notify_one();
  }

  bool wait_for_next_cloud(Duration timeout) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, timeout, [&] { return state_ != State::kUndecided; });
    return state_ == State::kNextCloudReady;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  State state_ = State::kUndecided;
};

}  // namespace pcqa::server
