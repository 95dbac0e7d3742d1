#pragma once

#include <string>
#include <vector>

#include "client/cli/command_line.h"
#include "client/cli/report_pictures.h"
#include "client/report/results.h"

namespace pcqa::cli {

struct ReportCommand {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;  // Without any, the tables are only printed.
  std::string anchor;
  std::optional<std::string> target;
  report::ReadOptions read_options;
  PictureFlags pictures;
  bool overwrite = false;
};

void add_flags(CLI::App& app, ReportCommand& command);
ExitStatus run(const ReportCommand& command);

}  // namespace pcqa::cli
