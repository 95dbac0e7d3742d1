#include "client/cli/exit_status.h"

#include "client/library/errors.h"
#include "client/output/terminal.h"

namespace pcqa::cli {

ExitStatus report_error(const std::exception& error) {
  if (dynamic_cast<const ReportedError*>(&error) == nullptr) output::print_error(error.what());
  return dynamic_cast<const client::ServerError*>(&error) != nullptr ? ExitStatus::kServerFailed
                                                                     : ExitStatus::kBadInput;
}

}  // namespace pcqa::cli
