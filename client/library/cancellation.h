#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <thread>

#include "client/library/connection_options.h"
#include "client/library/errors.h"

namespace pcqa::client {

using Clock = std::chrono::steady_clock;

// Every wait in the library polls for cancellation at this interval.
inline constexpr std::chrono::milliseconds kPollInterval{50};

// The callback of Client::with_cancellation, which may be empty.
struct Cancellation {
  void throw_if_requested() const {
    if (is_cancelled && is_cancelled()) throw Cancelled();
  }

  void sleep_for(Seconds duration) const {
    for (const auto end = Clock::now() + duration; Clock::now() < end;) {
      throw_if_requested();
      std::this_thread::sleep_for(std::min<Seconds>(end - Clock::now(), kPollInterval));
    }
  }

  std::function<bool()> is_cancelled;
};

}  // namespace pcqa::client
