#include "client/cli/report_command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "client/library/errors.h"
#include "client/output/atomic_file_writer.h"
#include "client/output/terminal.h"
#include "client/report/output_format.h"
#include "client/report/text_view.h"
#include "client/report/worst_frames.h"

namespace pcqa::cli {
namespace {

void check_replaceable(const std::string& output, const ReportCommand& command) {
  if (!std::filesystem::is_regular_file(output) || std::filesystem::is_empty(output)) return;
  for (const std::string& input : command.inputs) {
    if (std::filesystem::equivalent(input, output)) {
      throw client::InputError(output + ": the report would overwrite these results");
    }
  }
  if (!command.overwrite && !report::is_report_file(output)) {
    throw client::InputError(output +
                             ": left as it is, because it is not a report; choose another "
                             "--output, or add --overwrite");
  }
}

const std::string& get_page_path(const ReportCommand& command) {
  const auto is_page = [](const std::string& output) {
    return &report::select_output_format(output) == &report::kHtmlFormat;
  };
  if (std::ranges::count_if(command.outputs, is_page) != 1) {
    throw client::InputError("--pictures needs one HTML page as --output");
  }
  return *std::ranges::find_if(command.outputs, is_page);
}

std::string join_file_names(const std::vector<std::string>& paths) {
  std::string names;
  for (const std::string& path : paths) {
    names += (names.empty() ? "" : ", ") + std::filesystem::path(path).filename().string();
  }
  return names;
}

}  // namespace

void add_flags(CLI::App& app, ReportCommand& command) {
  app.add_option("RESULTS", command.inputs,
                 "Files from `pcqa batch`, and plain tables with the columns content, codec, bits "
                 "or bpp, and one for each measure")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", command.outputs,
                 "An HTML page, or the BD tables as .csv, .json or .md; may be repeated")
      ->allow_extra_args(false)
      ->type_name("FILE");
  app.add_option("--anchor", command.anchor, "The codec to compare the others with (the first)")
      ->type_name("CODEC");
  app.add_option("--target", command.target,
                 "Find the cheapest encodes that reach this score, or MEASURE=VALUE")
      ->type_name("SCORE");
  add_number_flag(app, "--fps", "Frames per second, for rates in Mbit/s", [&](double value) {
    if (value == 0) throw client::InputError("--fps must be above 0");
    command.read_options.frames_per_second = value;
  });
  app.add_flag("--total-bits", command.read_options.uses_total_bits,
               "Set every measure against the total bits, not geometry or attribute bits");
  app.add_flag("--overwrite", command.overwrite, "Replace a file that is not a report");

  PictureFlags& pictures = command.pictures;
  app.add_flag(
         "--pictures{" + std::to_string(report::kWorstFrameCount) + "}", pictures.count,
         "Show the worst frames, each linked to a 3D viewer; --pictures=N shows N of each list")
      ->check(CLI::Range(0, report::kWorstFrameCount).description(""));
  add_up_axis_flag(app, pictures.up_axis);
  app.add_flag("--geometry-only", pictures.geometry_only, "For pictures: ignore colour");
  app.add_flag("--align", pictures.align, "For pictures: undo a scale or shift first");
  add_input_flags(app, pictures.input);
  add_service_flags(app, pictures.service);
}

ExitStatus run(const ReportCommand& command) {
  // An invalid extension must fail before any file is written.
  for (const std::string& path : command.outputs) report::select_output_format(path);
  if (command.read_options.frames_per_second && !command.target) {
    output::print_error("--fps has no effect without --target");
  }
  report::Report report{join_file_names(command.inputs),
                        report::read_results(command.inputs, command.read_options)};
  report.comparison = report::compare_codecs(report.results, command.anchor);
  if (command.target)
    report.target = report::find_cheapest_encodes(report.results, *command.target);
  for (const std::string& path : command.outputs) check_replaceable(path, command);

  ExitStatus status = ExitStatus::kSuccess;
  if (command.pictures.count > 0) {
    status =
        add_frame_pictures(command.pictures, get_page_path(command), command.overwrite, report);
  }
  for (const std::string& path : command.outputs) {
    output::write_file_atomically(path, report::select_output_format(path).render_file(report));
  }
  for (const std::string& warning : report.results.warnings) output::print_error(warning);
  std::string text;
  for (const std::string& line : report::format_text_lines(report)) {
    text += output::escape_control_characters(line) + '\n';
  }
  output::print(text);
  return status;
}

}  // namespace pcqa::cli
