#pragma once

#include <stdexcept>

namespace pcqa {

// The caller's file or options are at fault. The message is one line; whoever knows the file's name
// puts it in front.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The input is over a stated limit.
class LimitError : public InputError {
 public:
  using InputError::InputError;
};

// The caller no longer wants the result.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("cancelled") {}
};

}  // namespace pcqa
