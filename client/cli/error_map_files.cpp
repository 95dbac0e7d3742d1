#include "client/cli/error_map_files.h"

#include <absl/strings/ascii.h>
#include <sys/stat.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <set>
#include <system_error>
#include <utility>

#include "client/library/cloud_source.h"
#include "client/library/errors.h"
#include "client/output/terminal.h"

namespace pcqa::cli {
namespace {

using Path = std::filesystem::path;

// A PLY error map has this comment within its first kMaxCommentOffset bytes.
constexpr std::string_view kMapComment = "\ncomment pcqa error map";
constexpr std::streamsize kMaxCommentOffset = 256;

// In lower case, without the dot.
std::string get_extension(const Path& path) {
  const std::string extension = absl::AsciiStrToLower(path.extension().string());
  return extension.empty() ? "" : extension.substr(1);
}

// NAME_error.FORMAT. Clouds of one name also get their index in the list.
std::vector<Path> make_paths_in_directory(const Path& directory,
                                          const std::vector<std::string>& distorted,
                                          const std::string& format) {
  std::map<Path, int> uses;
  for (const std::string& cloud : distorted) ++uses[Path(cloud).stem()];
  std::vector<Path> paths;
  for (const std::string& cloud : distorted) {
    const Path stem = Path(cloud).stem();
    std::string name = stem.string() + "_error";
    if (uses[stem] > 1) name += "_" + std::to_string(paths.size() + 1);
    paths.push_back(directory / name.append(".").append(format));
  }
  return paths;
}

// Files are compared by identity, so links and other spellings of a path count too.
void check_not_inputs(const std::vector<Path>& outputs, const std::vector<std::string>& inputs) {
  std::set<std::pair<dev_t, ino_t>> identities;
  struct stat file{};
  for (const std::string& input : inputs) {
    if (::stat(input == "-" ? "/dev/stdin" : input.c_str(), &file) == 0) {
      identities.emplace(file.st_dev, file.st_ino);
    }
  }
  for (const Path& output : outputs) {
    if (::stat(output.c_str(), &file) == 0 && identities.contains({file.st_dev, file.st_ino})) {
      throw client::InputError(output.string() + ": the error map would overwrite this input");
    }
  }
}

// `--error-map dec_*.ply` is a likely mistake, which makes the first decode the map's name.
void check_not_clouds(const std::vector<Path>& outputs) {
  for (const Path& output : outputs) {
    if (!std::filesystem::is_regular_file(output)) continue;
    std::string start(kMaxCommentOffset, '\0');
    std::ifstream(output, std::ios::binary).read(start.data(), kMaxCommentOffset);
    if (start.starts_with("ply") && !start.contains(kMapComment)) {
      throw client::InputError(output.string() +
                               ": left as it is, because it is a cloud and not an error map; "
                               "choose another name for --error-map, or remove the file");
    }
  }
}

}  // namespace

ErrorMapFiles::ErrorMapFiles(const ErrorMapFlags& flags, const std::vector<batch::Job>& jobs) {
  if (flags.path.empty()) return;
  std::vector<std::string> references;
  std::vector<std::string> distorted;
  for (const batch::Job& job : jobs) {
    references.push_back(job.reference.path);
    references.push_back(job.normals.path);
    distorted.push_back(job.distorted.path);
  }
  const Path path = std::filesystem::absolute(flags.path);
  const std::string suffix = std::filesystem::is_directory(path) ? "" : get_extension(path);
  static const std::map<std::string, v1::ErrorMapOptions::Format> kFormats = {
      {"ply", v1::ErrorMapOptions::FORMAT_PLY},
      {"png", v1::ErrorMapOptions::FORMAT_PNG},
      {"html", v1::ErrorMapOptions::FORMAT_HTML}};
  const bool is_file = kFormats.contains(suffix);
  if (distorted.size() > 1 && is_file) {
    throw client::InputError("with several distorted clouds, --error-map names a directory, not " +
                             flags.path);
  }
  if (distorted.size() == 1 && !is_file && !suffix.empty()) {
    throw client::InputError(flags.path + ": an error map's name must end in .ply, .png or .html");
  }
  if (is_file && !flags.format.empty() && flags.format != suffix) {
    throw client::InputError(flags.path + ": the name contradicts --error-map-format");
  }
  const std::string format = is_file ? suffix : flags.format.empty() ? "ply" : flags.format;
  options_.set_format(kFormats.at(format));
  options_.set_up_axis(flags.up_axis);
  options_.set_predictor(client::escape_invalid_utf8(flags.predictor));

  paths_ = is_file ? std::vector{path} : make_paths_in_directory(path, distorted, format);
  check_not_inputs(paths_, references);
  check_not_inputs(paths_, distorted);
  check_not_clouds(paths_);
  std::error_code ignored_error;
  if (!is_file) std::filesystem::create_directories(path, ignored_error);
  // Detects an unwritable directory before any cloud is scored. A full disk must not cost the
  // scores.
  try {
    if (!std::filesystem::is_fifo(paths_.front())) output::AtomicFileWriter{paths_.front()};
  } catch (const std::system_error& error) {
    if (error.code().value() != ENOSPC && error.code().value() != EDQUOT) throw;
  }
}

void ErrorMapFiles::add_to_options(v1::ScoreOptions& options) const {
  if (!paths_.empty()) *options.mutable_error_map() = options_;
}

void ErrorMapFiles::add_error_map_chunk(std::size_t job_index, std::uint64_t offset,
                                        std::string_view bytes) {
  try {
    if (offset == 0) writer_.emplace(paths_.at(job_index));
    if (writer_) writer_->write(bytes);
  } catch (const std::system_error& error) {
    report_write_error(error);
  }
}

void ErrorMapFiles::add_answer(std::size_t /*job_index*/, const v1::Answer& answer) {
  try {
    if (writer_ && !answer.has_error()) writer_->commit();
  } catch (const std::system_error& error) {
    report_write_error(error);
  }
  writer_.reset();
}

void ErrorMapFiles::report_write_error(const std::system_error& error) {
  output::print_error(std::string("cannot write the error map ") + error.what());
  has_failed_ = true;
  writer_.reset();
}

}  // namespace pcqa::cli
