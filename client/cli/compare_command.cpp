#include <fmt/core.h>

#include "client/cli/commands.h"
#include "client/cli/status_sink.h"
#include "client/output/terminal.h"

namespace pcqa::cli {

ExitStatus run(const CompareCommand& command) {
  const gates::RegressionReport report =
      gates::find_regressions(gates::read_stored_results(command.results),
                              gates::read_stored_results(command.baseline), command.options);
  StatusSink status;
  std::size_t regression_count = 0;
  for (const gates::Violation& violation : report.violations) {
    status.report_failure(get_exit_status(violation), violation.message);
    if (violation.kind == gates::Violation::Kind::kFailed) ++regression_count;
  }
  output::print(fmt::format(
      "Values compared: {}. Regressions: {}. Not comparable: {}. Rows without a baseline: {}.\n",
      report.compared_count, regression_count, report.violations.size() - regression_count,
      report.unmatched_count));
  return status.exit_status();
}

}  // namespace pcqa::cli
