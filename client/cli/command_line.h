#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/batch/job.h"
#include "client/cli/exit_status.h"
#include "pcqa/v1/service.pb.h"

// CLI11 is slow to compile, so few files include it.
namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace pcqa::cli {

struct ServiceFlags;

// Adds a flag for a finite number that is not negative. CLI11's own parser accepts "nan" and "".
CLI::Option* add_number_flag(CLI::App& app, const std::string& flag, const std::string& help,
                             const std::function<void(double)>& set_value);

// Adds the flags that choose a running server or configure a private one.
void add_service_flags(CLI::App& app, ServiceFlags& flags);

// Parses arguments that may only be those flags. Throws client::InputError.
ServiceFlags parse_service_flags(std::vector<std::string> arguments);

// Adds --input-format and --colour-bits.
void add_input_flags(CLI::App& app, batch::InputSettings& settings);

CLI::Option* add_up_axis_flag(CLI::App& app, v1::ErrorMapOptions::UpAxis& up_axis);

// Runs the command that the arguments name. Throws for bad usage, and whatever the command throws.
ExitStatus run_command_line(int argc, const char* const* argv);

}  // namespace pcqa::cli
