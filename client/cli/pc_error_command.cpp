#include <array>
#include <chrono>
#include <filesystem>
#include <optional>

#include "client/cli/command_line.h"
#include "client/cli/commands.h"
#include "client/cli/status_sink.h"
#include "client/output/terminal.h"
#include "client/pc_error/output_format.h"

namespace pcqa::cli {
namespace {

// pc_error's three messages for a file that it cannot read.
constexpr const char* kReferenceError = "Error reading reference point cloud:";
constexpr const char* kNormalsError = "Error reading normal reference point cloud:";
constexpr const char* kDistortedError = "Error reading the second point cloud: ";

ExitStatus report_read_error(const char* label, const std::string& path, const std::string& cause) {
  std::error_code ignored_error;
  if (!std::filesystem::exists(path, ignored_error))
    output::print("File does not exist: " + path + "\n");
  output::print(label + path + "\n");
  output::print_error(cause);
  return ExitStatus::kPcErrorReadFailed;
}

v1::Answer request_answer(const client::Client& client, const pc_error::Arguments& arguments,
                          bool compares_colour) {
  client::CloudSource reference = client::CloudSource::file(arguments.reference);
  if (arguments.has_normals_file()) {
    reference = reference.with_normals(client::CloudSource::file(arguments.normals));
  }
  const std::array distorted = {client::CloudSource::file(arguments.distorted)};
  v1::Answer answer;
  client.score(pc_error::make_score_options(arguments, compares_colour), reference, distorted,
               [&](std::size_t /*index*/, const v1::Answer& received) { answer = received; });
  return answer;
}

// The server refuses such a pair, where pc_error continues without colour.
bool has_colour_in_one_cloud(const client::Client& client, const pc_error::Arguments& arguments) {
  const auto lacks_colour = [&](const std::string& path) {
    return client.inspect(client::CloudSource::file(path)).mean_rgb().empty();
  };
  try {
    return lacks_colour(arguments.distorted) != lacks_colour(arguments.reference);
  } catch (const client::InputError&) {
    return false;
  }
}

// pc_error reports the files that it loaded before one that it cannot read, but a failed request
// has no counts. This gets them by comparing the reference with itself, unless an input was a pipe.
// Throws client::InputError if the reference or its normals cannot be read.
std::optional<v1::Answer> request_reference_counts(const client::Client& client,
                                                   pc_error::Arguments arguments) {
  if (!std::filesystem::is_regular_file(arguments.reference) ||
      (arguments.has_normals_file() && !std::filesystem::is_regular_file(arguments.normals))) {
    return std::nullopt;
  }
  arguments.distorted = arguments.reference;
  v1::Answer answer = request_answer(client, arguments, /*compares_colour=*/false);
  return answer.has_error() ? std::nullopt : std::optional(std::move(answer));
}

ExitStatus report_normals_error(const client::Client& client, const pc_error::Arguments& arguments,
                                const std::string& cause) {
  pc_error::Arguments without_normals = arguments;
  without_normals.normals.clear();
  try {
    if (const auto answer = request_reference_counts(client, without_normals)) {
      output::print(pc_error::format_reference_lines(without_normals, *answer));
    }
  } catch (const client::InputError& error) {
    return report_read_error(kReferenceError, arguments.reference, error.what());
  }
  return report_read_error(kNormalsError, arguments.normals, cause);
}

ExitStatus measure_pair(const client::Client& client, const pc_error::Arguments& arguments) {
  const auto start = std::chrono::steady_clock::now();
  v1::Answer answer;
  std::optional<v1::Answer> reference_counts;
  try {
    answer = request_answer(client, arguments, arguments.colour != 0);
    const bool is_refused = answer.error().cause() == v1::Error::CAUSE_BAD_INPUT;
    if (is_refused && arguments.colour != 0 && has_colour_in_one_cloud(client, arguments)) {
      answer = request_answer(client, arguments, /*compares_colour=*/false);
    }
    if (answer.has_error()) {
      if (get_exit_status(answer.error()) != ExitStatus::kBadInput) {
        throw client::ServerError(answer.error().message());
      }
      reference_counts = request_reference_counts(client, arguments);
    }
  } catch (const client::InputError& error) {
    // A normals file that does not fit the reference is reported under the reference's name.
    const std::string_view message = error.what();
    if (arguments.has_normals_file() &&
        (message.starts_with(client::escape_invalid_utf8(arguments.normals) + ':') ||
         message.contains(": the normals file "))) {
      return report_normals_error(client, arguments, error.what());
    }
    return report_read_error(kReferenceError, arguments.reference, error.what());
  }
  const v1::Answer loaded = reference_counts.value_or(answer);
  if (!loaded.has_error() && !arguments.normals.empty() && !pc_error::has_normals(loaded)) {
    return report_normals_error(client, arguments, arguments.normals + ": the file has no normals");
  }
  output::print(pc_error::format_reference_lines(arguments, loaded));
  if (answer.has_error()) {
    return report_read_error(kDistortedError, arguments.distorted, answer.error().message());
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  output::print(pc_error::format_measurements(arguments, answer, elapsed.count()));
  return ExitStatus::kSuccess;
}

}  // namespace

ExitStatus run_pc_error(std::span<const std::string> tokens) {
  output::print(pc_error::kVersionLines);
  pc_error::Arguments arguments;
  ServiceFlags service;
  try {
    arguments = pc_error::parse_arguments(tokens);
    if (!arguments.requests_help) service = parse_service_flags(arguments.unrecognised);
  } catch (const client::InputError&) {
    output::print(pc_error::get_usage_text());
    throw;
  }
  if (arguments.requests_help) {
    output::print(pc_error::get_usage_text());
    return ExitStatus::kSuccess;
  }
  if (arguments.has_thread_count) service.threads = arguments.thread_count;
  output::print(pc_error::format_settings(arguments));
  return measure_pair(ServerConnection(service).client(), arguments);
}

}  // namespace pcqa::cli
