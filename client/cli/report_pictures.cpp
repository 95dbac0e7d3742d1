#include "client/cli/report_pictures.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>

#include "client/batch/frame_matching.h"
#include "client/batch/job_request.h"
#include "client/output/atomic_file_writer.h"
#include "client/report/worst_frames.h"

namespace pcqa::cli {
namespace {

bool is_viewer_file(const std::filesystem::path& path) {
  std::string start(128, '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start.contains(R"(<meta name=generator content="pcqa error map">)");
}

// Throws client::InputError if the frame cannot be scored.
std::string fetch_error_map(const client::Client& client, const PictureFlags& flags,
                            const report::Frame& frame, v1::ErrorMapOptions::Format format) {
  v1::ScoreOptions options;
  options.mutable_error_map()->set_format(format);
  options.mutable_error_map()->set_up_axis(flags.up_axis);
  if (flags.geometry_only) options.set_channels(v1::CHANNELS_GEOMETRY_ONLY);
  options.set_align(flags.align);
  const auto open_cloud = [&](const std::string& name) {
    return batch::make_cloud_source({batch::resolve_cloud_file(*frame.directory, name).path, name},
                                    flags.input);
  };
  const client::CloudSource distorted = open_cloud(frame.distorted);
  std::string file;
  client.score(
      options, open_cloud(frame.reference), {&distorted, 1},
      [](std::size_t /*index*/, const v1::Answer& answer) {
        if (answer.has_error()) throw client::InputError(answer.error().message());
      },
      [&](std::uint64_t offset, std::string_view bytes) { file.erase(offset).append(bytes); });
  return file;
}

}  // namespace

ExitStatus add_frame_pictures(const PictureFlags& flags, const std::filesystem::path& page_path,
                              bool overwrite, report::Report& report) {
  std::vector<const report::Frame*> frames;
  for (const auto key : {&report::WorstFrame::value, &report::WorstFrame::deviation}) {
    for (const report::WorstFrame& worst : find_worst_frames(report.results, key, flags.count)) {
      if (!std::ranges::contains(frames, worst.frame)) frames.push_back(worst.frame);
    }
  }
  if (frames.empty())
    throw client::InputError("--pictures needs a results file with scored frames");

  const std::filesystem::path directory = page_path.stem().string() + "_viewers";
  const auto get_viewer_path = [&](std::size_t index) {
    return directory / fmt::format("{}.html", index + 1);
  };
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const std::filesystem::path path = page_path.parent_path() / get_viewer_path(i);
    if (!overwrite && std::filesystem::exists(path) && !is_viewer_file(path)) {
      throw client::InputError(path.string() +
                               ": left as it is, because it is not a viewer; choose another "
                               "--output, or add --overwrite");
    }
  }

  const ServerConnection connection(flags.service);
  ExitStatus status = ExitStatus::kSuccess;
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto fetch_map = [&](v1::ErrorMapOptions::Format format) {
      return fetch_error_map(connection.client(), flags, *frames[i], format);
    };
    try {
      const std::string viewer = fetch_map(v1::ErrorMapOptions::FORMAT_HTML);
      std::filesystem::create_directory(page_path.parent_path() / directory);
      output::write_file_atomically(page_path.parent_path() / get_viewer_path(i), viewer);
      report.pictures.push_back(
          {frames[i], fetch_map(v1::ErrorMapOptions::FORMAT_PNG), get_viewer_path(i).string()});
    } catch (const client::InputError& error) {
      report.results.warnings.push_back(
          fmt::format("no picture of {}: {}", frames[i]->distorted, error.what()));
      status = ExitStatus::kBadInput;
    }
  }
  return status;
}

}  // namespace pcqa::cli
