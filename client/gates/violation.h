#pragma once

#include <string>

namespace pcqa::gates {

struct Violation {
  enum class Kind {
    kFailed,      // A value was tested, and failed.
    kUntestable,  // The gate had nothing to test, which is an error and never a pass.
  };
  Kind kind = Kind::kFailed;
  std::string message;
};

}  // namespace pcqa::gates
