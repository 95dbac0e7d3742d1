#include "client/cli/command_line.h"

#include <absl/strings/numbers.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <memory>
#include <sstream>

#include "client/cli/commands.h"
#include "client/cli/report_command.h"
#include "client/output/terminal.h"

namespace pcqa::cli {
namespace {

constexpr const char* kScaleHelp = R"(Scores follow the scale of viewing tests:
  5  no visible difference
  4  the damage is visible, but not annoying
  3  slightly annoying
  2  annoying
  1  very annoying

Exit status: 0 success; 1 a gate failed; 2 bad usage or input;
3 the server could not be reached or failed.)";

// A flag that may be repeated. It takes one argument each time, so that file names can follow it.
CLI::Option* add_repeatable_flag(CLI::App& app, const std::string& flag,
                                 std::vector<std::string>& values, const std::string& help) {
  return app.add_option(flag, values, help)->allow_extra_args(false);
}

void add_format_flag(CLI::App& app, output::Format& format, bool with_csv) {
  std::vector<std::string> names{"text", "json"};
  if (with_csv) names.emplace_back("csv");
  const auto set_format = [&format](const std::string& name) {
    if (name == "json") format = output::Format::kJson;
    if (name == "csv") format = output::Format::kCsv;
  };
  app.add_option_function<std::string>("--format", set_format, "How to print the result (text)")
      ->check(CLI::IsMember(names).description(""))
      ->type_name(with_csv ? "text|json|csv" : "text|json");
}

std::string check_not_empty(const std::string& path) { return path.empty() ? "needs a name" : ""; }

void add_scoring_flags(CLI::App& app, ScoringFlags& flags) {
  app.option_defaults()->group("Scoring");
  add_repeatable_flag(app, "--metric", flags.metrics,
                      "pointpca2 (the default), pointpca, psnr, pcqm, pointssim, angular or "
                      "point-to-distribution; repeatable")
      ->delimiter(',')
      ->type_name("NAME");
  add_repeatable_flag(app, "--model", flags.models,
                      "A model from `pcqa models`; one for each metric")
      ->type_name("NAME");
  app.add_flag("--geometry-only", flags.geometry_only, "Ignore colour");
  app.add_flag("--colour-only", flags.colour_only, "Use the colour predictors alone");
  app.add_flag("--align", flags.align, "First undo a scale or an offset between the clouds");
  app.add_option("--viewing-resolution", flags.viewing_resolution,
                 "Points across the reference that viewers resolve, such as 1024 (all)")
      ->check(CLI::Range(1, 1'000'000'000).description(""))
      ->type_name("N");

  add_input_flags(app, flags.input);
  app.add_option("--normals", flags.normals, "Take the reference's normals from this file")
      ->check(check_not_empty)
      ->type_name("FILE");

  app.option_defaults()->group("Gates, which exit with status 1");
  add_number_flag(app, "--fail-below", "Fail if a score is under this", [&](double score) {
    flags.gates.fail_below = score;
  })->type_name("SCORE");
  add_repeatable_flag(app, "--require", flags.gates.requirements,
                      "Fail unless a score or predictor meets this, such as 'd1_psnr>=70'")
      ->type_name("'NAME>=VALUE'");
  add_repeatable_flag(app, "--fail-on", flags.gates.finding_kinds,
                      "Fail on a finding of this kind, such as missing_region")
      ->delimiter(',')
      ->type_name("KIND|any");

  app.option_defaults()->group("Parameters of the metrics");
  const auto add_parameter_flag = [&](const char* flag, const std::string& name, const char* value,
                                      const char* help) {
    const auto set_parameter = [&flags, name](const std::string& text) {
      flags.parameters.push_back(name + "=" + text);
    };
    app.add_option_function<std::string>(flag, set_parameter, help)->type_name(value);
  };
  add_parameter_flag("--sample", "sample", "N",
                     "Evaluate pointpca2 at N points, not all: faster, not exact");
  add_parameter_flag("--peak", "peak", "P", "The peak of geometry PSNR, such as 1023");
  add_parameter_flag("--k", "k", "N", "Points in a neighbourhood");
  add_parameter_flag("--radius-ratio", "radius_ratio", "R",
                     "The radius of pointpca's support regions");
  add_parameter_flag("--colour-space", "colour_space", "NAME", "The colour space of pointpca");
  const auto append_parameters = [&flags](const std::vector<std::string>& settings) {
    flags.parameters.append_range(settings);
  };
  app.add_option_function<std::vector<std::string>>(
         "--param", append_parameters, "Any parameter; METRIC.NAME sets it for one metric")
      ->allow_extra_args(false)
      ->type_name("NAME=VALUE");
}

void add_error_map_flags(CLI::App& app, ErrorMapFlags& flags) {
  app.option_defaults()->group("Error maps");
  CLI::Option* map =
      app.add_option("--error-map", flags.path,
                     "Show where the damage is: a .ply, .png or .html file, or a directory")
          ->check(check_not_empty)
          ->type_name("PATH");
  app.add_option("--error-map-format", flags.format, "The format of maps in a directory (ply)")
      ->check(CLI::IsMember({"ply", "png", "html"}).description(""))
      ->type_name("ply|png|html")
      ->needs(map);
  app.add_option("--error-map-predictor", flags.predictor, "Show this predictor of pointpca2")
      ->type_name("NAME")
      ->needs(map);
  add_up_axis_flag(app, flags.up_axis)->needs(map);
}

void add_flags(CLI::App& app, ScoreCommand& command) {
  app.footer(kScaleHelp);
  app.add_option("REFERENCE", command.reference, "The original cloud; - reads a pipe")
      ->required()
      ->type_name("");
  app.add_option("DISTORTED", command.distorted, "The decoded clouds")->required()->type_name("");
  const auto set_frames = [&command](const std::string& range) { command.frames = range; };
  app.add_option_function<std::string>(
         "--frames", set_frames,
         "Score a sequence, named like ref_%04d.ply. Two directories are one too")
      ->type_name("FIRST:LAST");
  constexpr std::int64_t kMaxFrameOffset = 1'000'000'000'000'000;
  app.add_option_function<std::string>(
         "--frame-offset",
         [&command](const std::string& text) {
           std::int64_t offset = 0;
           if (!absl::SimpleAtoi(text, &offset) || offset < -kMaxFrameOffset ||
               offset > kMaxFrameOffset) {
             throw CLI::ValidationError("--frame-offset", "needs an integer, not '" + text + "'");
           }
           command.frame_offset = offset;
         },
         "A distorted frame's number minus its reference's")
      ->type_name("N");
  add_format_flag(app, command.format, /*with_csv=*/true);
  add_scoring_flags(app, command.scoring);
  add_error_map_flags(app, command.error_map);
  add_service_flags(app, command.service);
}

void add_flags(CLI::App& app, BatchCommand& command) {
  app.footer(
      R"(A manifest names files from its own directory. Its other columns are copied to the results:
  reference,distorted,frames,codec,bitstream
  ref_%04d.ply,r1/dec_%04d.ply,1300:1599,gpcc,r1/%04d.bin

Run the same command again to resume, or to score what has changed.)");
  app.add_option("JOBS", command.manifest, "The manifest: CSV with reference and distorted columns")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", command.output, "The results, as CSV")
      ->required()
      ->type_name("FILE");
  app.add_flag("--overwrite", command.overwrite, "Replace a file that is not this batch's");
  app.add_option("--streams", command.streams, "Streams in flight (at least 4 for each replica)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
  add_scoring_flags(app, command.scoring);
  add_service_flags(app, command.service);
}

void add_flags(CLI::App& app, CompareCommand& command) {
  app.footer("Exit status: 0 nothing is worse; 1 a regression; 2 the files cannot be compared.");
  app.add_option("RESULTS", command.results, "A file from `pcqa batch`")->required()->type_name("");
  app.add_option("BASELINE", command.baseline, "The earlier results")->required()->type_name("");
  add_repeatable_flag(app, "--tolerance", command.options.tolerances,
                      "How much worse a value may be, such as d1_psnr=0.1 or bits=2% (0.01 for "
                      "scores and dB, else 0.1%)")
      ->type_name("NAME=DELTA");
  add_repeatable_flag(app, "--measure", command.options.measures,
                      "Test only this: a metric's score, a primary predictor, bits or findings")
      ->delimiter(',')
      ->type_name("NAME");
}

void add_flags(CLI::App& app, InfoCommand& command) {
  app.add_option("FILE", command.file,
                 "PLY, PCD, Draco, LAS, LAZ, text, NumPy or LiDAR; - reads a pipe")
      ->required()
      ->type_name("");
  add_format_flag(app, command.format, /*with_csv=*/false);
  add_input_flags(app, command.input);
  add_service_flags(app, command.service);
}

void add_flags(CLI::App& app, PredictCommand& command) {
  app.add_option("TABLE", command.table, "CSV with a column for each predictor, as `score` writes")
      ->required()
      ->type_name("");
  app.add_option("--model", command.model, "A model from `pcqa models` (chosen by the columns)")
      ->type_name("NAME");
  add_service_flags(app, command.service);
}

void add_flags(CLI::App& app, ModelsCommand& command) {
  add_format_flag(app, command.format, /*with_csv=*/false);
  add_service_flags(app, command.service);
}

// When it is chosen, the command runs at the end of parsing and sets `status`.
template <typename Command>
void add_command(CLI::App& app, const char* name, const char* help, ExitStatus& status) {
  const auto command = std::make_shared<Command>();
  CLI::App& subcommand = *app.add_subcommand(name, help)->group("Commands");
  add_flags(subcommand, *command);
  subcommand.callback([command, &status] { status = run(*command); });
}

}  // namespace

CLI::Option* add_number_flag(CLI::App& app, const std::string& flag, const std::string& help,
                             const std::function<void(double)>& set_value) {
  const auto parse = [=](const std::string& text) {
    double number = 0;
    if (!absl::SimpleAtod(text, &number) || !std::isfinite(number) || number < 0) {
      throw CLI::ValidationError(flag, "needs a number that is not negative, not '" + text + "'");
    }
    set_value(number);
  };
  return app.add_option_function<std::string>(flag, parse, help);
}

void add_service_flags(CLI::App& app, ServiceFlags& flags) {
  client::ConnectionOptions& connection = flags.connection;
  const auto add_text_flag = [&](const char* flag, std::string& value, const char* type_name,
                                 const char* variable, const char* help) {
    app.add_option(flag, value, help)->type_name(type_name)->envname(variable);
  };
  const auto add_seconds_flag = [&](const char* flag, client::Seconds& value, const char* variable,
                                    const std::string& help) {
    add_number_flag(app, flag, help + " (" + std::to_string(std::lround(value.count())) + ")",
                    [&value, flag](double number) {
                      if (number == 0)
                        throw CLI::ValidationError(flag, "needs more than 0 seconds");
                      value = client::Seconds(number);
                    })
        ->type_name("SECONDS")
        ->envname(variable);
  };

  app.option_defaults()->group("Private server, started without --server");
  app.add_option("--threads", flags.threads, "Its worker threads (one for each processor)")
      ->check(CLI::Range(1, 4096).description(""))
      ->type_name("N");
  app.add_option("--models", flags.models_directory, "A directory with more model files")
      ->type_name("DIR");
  app.add_option(
         "--device", flags.device,
         "Where it computes, by default cpu (cuda has run only under an emulator, never on a GPU)")
      ->type_name("cpu|cuda[:N]");

  app.option_defaults()->group("Running server");
  add_text_flag("--server", connection.address, "ADDRESS", "PCQA_SERVER",
                "Such as 127.0.0.1:50051, unix:/run/pcqa.sock or dns:///pcqa:50051");
  app.add_flag("--tls", connection.tls, "Encrypt; each --tls-* flag implies it")
      ->envname("PCQA_TLS");
  add_text_flag("--tls-ca", connection.tls_ca_file, "FILE", "PCQA_TLS_CA",
                "The authority to trust (the system's)");
  add_text_flag("--tls-cert", connection.tls_cert_file, "FILE", "PCQA_TLS_CERT",
                "The client's certificate");
  add_text_flag("--tls-key", connection.tls_key_file, "FILE", "PCQA_TLS_KEY",
                "That certificate's key");
  add_text_flag("--tls-server-name", connection.tls_server_name, "NAME", "PCQA_TLS_SERVER_NAME",
                "The name on the server's certificate (the one in ADDRESS)");
  add_text_flag("--token-file", connection.token_file, "FILE", "PCQA_TOKEN_FILE",
                "Holds the bearer token");
  app.add_flag("--insecure", connection.insecure, "Let the token leave this machine without TLS")
      ->envname("PCQA_INSECURE");
  app.add_flag("--compress", connection.compress, "Compress uploads, for slow links")
      ->envname("PCQA_COMPRESS");
  add_seconds_flag("--timeout", connection.timeout, "PCQA_TIMEOUT",
                   "The longest wait for an answer");
  add_seconds_flag("--connect-timeout", connection.connect_timeout, "PCQA_CONNECT_TIMEOUT",
                   "The longest wait for the first contact");
  add_seconds_flag("--reconnect-timeout", connection.reconnect_timeout, "PCQA_RECONNECT_TIMEOUT",
                   "The longest wait for a lost server");
}

ServiceFlags parse_service_flags(std::vector<std::string> arguments) {
  ServiceFlags flags;
  CLI::App app;
  app.set_help_flag();
  add_service_flags(app, flags);
  // CLI11 takes the arguments in reverse order.
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
  } catch (const CLI::ParseError& error) {
    throw client::InputError(error.what());
  }
  return flags;
}

void add_input_flags(CLI::App& app, batch::InputSettings& settings) {
  app.option_defaults()->group("Input");
  const auto set_format = [&settings](const std::string& name) {
    settings.format = client::escape_invalid_utf8(name);
  };
  app.add_option_function<std::string>("--input-format", set_format,
                                       "The format of files without a header: kitti or nuscenes")
      ->type_name("NAME");
  app.add_option("--colour-bits", settings.colour_bits,
                 "The bit depth of the colour values (inferred)")
      ->check(CLI::Range(8, 16).description(""))
      ->type_name("N");
}

CLI::Option* add_up_axis_flag(CLI::App& app, v1::ErrorMapOptions::UpAxis& up_axis) {
  // In the order of the enumerators.
  static const std::vector<std::string> kNames = {"auto", "x", "y", "z", "-x", "-y", "-z"};
  const auto set_axis = [&up_axis](const std::string& name) {
    up_axis =
        static_cast<v1::ErrorMapOptions::UpAxis>(std::ranges::find(kNames, name) - kNames.begin());
  };
  return app
      .add_option_function<std::string>(
          "--up-axis", set_axis, "The axis that points up in pictures; also -x, -y, -z (auto)")
      ->check(CLI::IsMember(kNames).description(""))
      ->type_name("auto|x|y|z");
}

ExitStatus run_command_line(int argc, const char* const* argv) {
  // MPEG's build also names the program pc_error_d.
  const std::vector<std::string> arguments(argv, argv + argc);
  if (argc > 0 && std::filesystem::path(arguments[0]).filename().string().starts_with("pc_error")) {
    return run_pc_error(std::span(arguments).subspan(1));
  }
  if (argc > 1 && arguments[1] == "pc-error") return run_pc_error(std::span(arguments).subspan(2));

  CLI::App app("Tells how good a compressed point cloud looks, next to its original.", "pcqa");
  app.set_version_flag("--version", "pcqa " PCQA_VERSION);
  app.footer("Start with `pcqa score reference.ply decoded.ply`. Each command has its own --help.");
  app.get_formatter()->column_width(32);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.require_subcommand(0, 1);

  ExitStatus status = ExitStatus::kSuccess;
  add_command<ScoreCommand>(app, "score", "Score distorted clouds against their reference", status);
  add_command<BatchCommand>(app, "batch", "Score all the jobs of a manifest, into a file", status);
  add_command<ReportCommand>(app, "report", "Compare codecs by a batch's results", status);
  add_command<CompareCommand>(app, "compare", "Test a batch's results against a baseline", status);
  // Listed for --help only. It has its own syntax, and was handled above.
  app.add_subcommand("pc-error", "Run with the arguments and output of MPEG's pc_error")
      ->group("Commands");
  add_command<InfoCommand>(app, "info", "Say what a cloud file holds", status);
  add_command<PredictCommand>(app, "predict", "Score stored predictors, without their clouds",
                              status);
  add_command<ModelsCommand>(app, "models", "List the models that give scores", status);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("a command");
  } catch (const CLI::Success& request) {
    std::ostringstream text;
    app.exit(request, text, text);
    output::print(text.str());
  } catch (const CLI::ParseError& error) {
    throw client::InputError(std::string(error.what()) + " (see --help)");
  }
  return status;
}

}  // namespace pcqa::cli
