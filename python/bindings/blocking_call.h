#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <thread>

namespace pcqa::python {

// A call that runs without the GIL. Ctrl-C cancels it, and so does the interpreter's exit.
class BlockingCall {
 public:
  // Any thread may call it. On the main thread it also runs Python's signal handlers.
  bool is_cancelled();

  // Call it with the GIL held. A signal handler's exception replaces the result of `work`.
  void run(const std::function<void()>& work);

  // For atexit. Cancels the calls of daemon threads, and suspends those threads for good: before
  // Python 3.14, retaking the GIL during finalisation would unwind them through C++ frames.
  static void stop_all();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point next_poll_;
  std::thread::id calling_thread_;
  bool is_on_main_thread_ = false;
  std::atomic<bool> is_interrupted_ = false;
  std::exception_ptr interruption_;
};

}  // namespace pcqa::python
