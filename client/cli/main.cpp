#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "client/cli/command_line.h"

namespace {

// If a standard stream is closed, the next socket would get its number, and our output with it.
// Writes to the read-only placeholder fail, as they should.
void reserve_standard_descriptors() {
  int number = 0;
  while ((number = ::open("/dev/null", O_RDONLY)) >= 0 && number <= STDERR_FILENO) {
  }
  ::close(number);
}

// Each stream of a batch keeps up to ten files open, so about a hundred streams reach the usual
// soft limit of 1024.
void raise_file_descriptor_limit() {
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = files.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &files);
}

pcqa::cli::ExitStatus run_and_report(int argc, char** argv) {
  try {
    return pcqa::cli::run_command_line(argc, argv);
  } catch (const std::exception& error) {
    return pcqa::cli::report_error(error);
  }
}

}  // namespace

// NOLINTNEXTLINE(bugprone-exception-escape): only printing an error could throw.
int main(int argc, char** argv) {
  reserve_standard_descriptors();
  raise_file_descriptor_limit();
  std::signal(SIGPIPE, SIG_IGN);
  // All output is flushed, and gRPC's threads still run: skip the destructors of statics.
  std::_Exit(static_cast<int>(run_and_report(argc, argv)));
}
