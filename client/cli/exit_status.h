#pragma once

#include <exception>

namespace pcqa::cli {

// The highest that applies wins: combine them with std::max.
enum class ExitStatus {
  kSuccess = 0,
  kGateFailed = 1,
  kBadInput = 2,
  kServerFailed = 3,
  kPcErrorReadFailed = 255,  // Only from `pcqa pc-error`.
};

// Bad usage that another program has already explained on standard error.
class ReportedError : public std::exception {};

// Prints `error` on standard error, and returns the exit status for it.
ExitStatus report_error(const std::exception& error);

}  // namespace pcqa::cli
