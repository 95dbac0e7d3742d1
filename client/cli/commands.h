#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "client/cli/error_map_files.h"
#include "client/cli/exit_status.h"
#include "client/cli/scoring_flags.h"
#include "client/cli/server_connection.h"
#include "client/gates/regression_gate.h"
#include "client/output/answer_printer.h"

// Each command is a struct of its flags, filled in by command_line.cpp, and a function that runs
// it. A command may throw: client::ServerError ends the program with status 3, all else with 2.
namespace pcqa::cli {

struct ScoreCommand {
  std::string reference;
  std::vector<std::string> distorted;
  std::optional<std::string> frames;
  std::optional<std::int64_t> frame_offset;
  output::Format format = output::Format::kText;
  ScoringFlags scoring;
  ErrorMapFlags error_map;
  ServiceFlags service;
};
ExitStatus run(const ScoreCommand& command);

struct BatchCommand {
  std::string manifest;
  std::string output;
  bool overwrite = false;
  std::size_t streams = 0;  // 0 derives the count from the replicas.
  ScoringFlags scoring;
  ServiceFlags service;
};
ExitStatus run(const BatchCommand& command);

struct CompareCommand {
  std::string results;
  std::string baseline;
  gates::RegressionOptions options;
};
ExitStatus run(const CompareCommand& command);

// `tokens` are the arguments after the command's name, in pc_error's own syntax.
ExitStatus run_pc_error(std::span<const std::string> tokens);

struct InfoCommand {
  std::string file;
  batch::InputSettings input;
  output::Format format = output::Format::kText;
  ServiceFlags service;
};
ExitStatus run(const InfoCommand& command);

struct PredictCommand {
  std::string table;
  std::string model;
  ServiceFlags service;
};
ExitStatus run(const PredictCommand& command);

struct ModelsCommand {
  output::Format format = output::Format::kText;
  ServiceFlags service;
};
ExitStatus run(const ModelsCommand& command);

}  // namespace pcqa::cli
