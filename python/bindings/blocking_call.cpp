#include "python/bindings/blocking_call.h"

#include <pthread.h>
#include <unistd.h>

#include <thread>

#include "python/bindings/bindings.h"

namespace pcqa::python {
namespace {

// Taking the GIL from a busy thread costs up to 5 ms.
constexpr auto kSignalPollInterval = std::chrono::milliseconds(50);

std::atomic<bool> is_exiting = false;
std::atomic<int> running_call_count = 0;
// A forked child has none of the threads that were in a call.
const int kForkHandlerStatus = ::pthread_atfork(nullptr, nullptr, [] { running_call_count = 0; });

// Two system calls, so too slow for is_cancelled().
bool is_main_thread() { return ::gettid() == ::getpid(); }

}  // namespace

bool BlockingCall::is_cancelled() {
  if (!is_on_main_thread_) return is_exiting;
  if (!is_interrupted_ && std::this_thread::get_id() == calling_thread_ &&
      Clock::now() >= next_poll_) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) {
      interruption_ = std::make_exception_ptr(nb::python_error());
      is_interrupted_ = true;
    }
    next_poll_ = Clock::now() + kSignalPollInterval;
  }
  return is_interrupted_;
}

void BlockingCall::run(const std::function<void()>& work) {
  is_on_main_thread_ = is_main_thread();
  calling_thread_ = std::this_thread::get_id();
  next_poll_ = Clock::now() + kSignalPollInterval;
  const auto must_stop = [&] { return is_exiting && !is_on_main_thread_; };
  std::exception_ptr error;
  ++running_call_count;
  PyThreadState* const thread_state = PyEval_SaveThread();
  try {
    if (!must_stop()) work();
  } catch (...) {
    error = std::current_exception();
  }
  if (must_stop()) {
    --running_call_count;
    for (;;) ::pause();
  }
  PyEval_RestoreThread(thread_state);
  --running_call_count;
  if (interruption_) std::rethrow_exception(interruption_);
  if (error) std::rethrow_exception(error);
}

void BlockingCall::stop_all() {
  is_exiting = true;
  const nb::gil_scoped_release unlocked;
  while (running_call_count > 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace pcqa::python
