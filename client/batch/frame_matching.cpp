#include "client/batch/frame_matching.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "client/batch/directory_frames.h"
#include "client/csv/records.h"
#include "client/csv/unicode.h"
#include "client/library/cloud_source.h"
#include "client/library/errors.h"

namespace pcqa::batch {
namespace {

namespace fs = std::filesystem;
using client::InputError;

constexpr const char* kDigits = "0123456789";

std::optional<std::int64_t> parse_frame_number(std::string_view text) {
  text = csv::trim(text);
  if (text.empty() || text.size() > 15 || text.find_first_not_of(kDigits) != std::string::npos) {
    return std::nullopt;
  }
  return std::stoll(std::string(text));
}

// The length of the %d or %0Nd at `offset`, or 0. "%20d" is left alone: it is a space in a
// URL's name.
std::size_t get_placeholder_length(std::string_view text, std::size_t offset) {
  text = text.substr(offset);
  if (text.starts_with("%d")) return 2;
  const std::size_t end = text.find_first_not_of(kDigits, 1);
  return text.starts_with("%0") && end <= 4 && text[end] == 'd' ? end + 1 : 0;
}

std::vector<Job> list_pattern_jobs(const fs::path& directory, const JobSpecification& names,
                                   FrameRange frames) {
  for (const std::string& name : {names.reference, names.distorted}) {
    if (!is_pattern(name)) throw InputError(name + ": with frames, the name needs a %d or %04d");
  }
  std::vector<Job> jobs;
  for (std::int64_t frame = frames.first; frame <= frames.last; ++frame) {
    Job& job = jobs.emplace_back();
    job.frame = std::to_string(frame);
    job.sequence = fmt::format("{} {}:{}", names.reference, frames.first, frames.last);
    job.reference = resolve_cloud_file(directory, format_frame_name(names.reference, frame));
    job.distorted = resolve_cloud_file(
        directory, format_frame_name(names.distorted, frame + names.frame_offset.value_or(0)));
    if (!names.normals.empty()) {
      job.normals = resolve_cloud_file(directory, format_frame_name(names.normals, frame));
    }
  }
  return jobs;
}

// `pair` holds the directories.
std::vector<Job> list_directory_jobs(const Job& pair, std::optional<std::int64_t> frame_offset) {
  std::vector<Job> jobs = match_directories(pair.reference, pair.distorted, frame_offset);
  if (pair.normals.path.empty()) return jobs;
  std::map<std::string, Job> normals_by_reference;
  for (const Job& match : match_directories(pair.reference, pair.normals, std::nullopt)) {
    normals_by_reference[match.reference.path] = match;
  }
  for (Job& job : jobs) {
    const Job& match = normals_by_reference[job.reference.path];
    job.normals = match.distorted;
    if (job.error.empty()) job.error = match.error;
  }
  return jobs;
}

}  // namespace

FrameRange parse_frame_range(const std::string& text) {
  for (const std::string_view separator : {":", "-", "..", "–"}) {
    const std::size_t offset = text.find(separator);
    if (offset == std::string::npos) continue;
    const auto first = parse_frame_number(text.substr(0, offset));
    const auto last = parse_frame_number(text.substr(offset + separator.size()));
    if (!first || !last || *last < *first) break;
    if (static_cast<std::size_t>(*last - *first) >= kMaxJobs) {
      throw InputError(fmt::format("frames {} are more than the limit of {}", text, kMaxJobs));
    }
    return {*first, *last};
  }
  throw InputError(fmt::format(
      "frames are \"{}\"; give the first and the last, such as 1300:1599 (in a spreadsheet, which "
      "takes that for a time, 1300..1599)",
      text));
}

bool is_directory(const std::string& path) {
  std::error_code ignored_error;
  return fs::is_directory(path, ignored_error);
}

bool is_pattern(const std::string& name) {
  for (std::size_t offset = 0; offset < name.size(); ++offset) {
    if (get_placeholder_length(name, offset) > 0) return true;
  }
  return false;
}

std::string format_frame_name(const std::string& pattern, std::int64_t frame) {
  std::string name;
  for (std::size_t offset = 0; offset < pattern.size();) {
    const std::size_t length = get_placeholder_length(pattern, offset);
    if (length == 0) {
      name += pattern[offset++];
      continue;
    }
    const int width = length > 2 ? std::stoi(pattern.substr(offset + 1, length - 2)) : 1;
    name += fmt::format("{:0{}}", frame, width);
    offset += length;
  }
  return name;
}

CloudFile resolve_cloud_file(const fs::path& directory, const std::string& name) {
  // The dot keeps a file named "-" from meaning standard input.
  fs::path path = directory.empty() ? "." : directory;
  std::error_code ignored_error;
  if ((csv::is_ascii(name) && !name.contains('\\')) || fs::exists(path / name, ignored_error)) {
    return {path / name, client::escape_invalid_utf8(name)};
  }
  std::string posix_name = name;
  std::ranges::replace(posix_name, '\\', '/');
  for (const fs::path& component : fs::path(posix_name)) {
    std::string spelling = component;
    for (const std::string& form : {csv::convert_to_nfc(spelling), csv::convert_to_nfd(spelling)}) {
      if (!fs::exists(path / spelling, ignored_error) && fs::exists(path / form, ignored_error)) {
        spelling = form;
      }
    }
    path /= spelling;
  }
  return {path, client::escape_invalid_utf8(name)};
}

std::vector<Job> list_jobs(const fs::path& directory, const JobSpecification& names) {
  if (names.frames) return list_pattern_jobs(directory, names, *names.frames);
  Job job;
  job.reference = resolve_cloud_file(directory, names.reference);
  job.distorted = resolve_cloud_file(directory, names.distorted);
  if (!names.normals.empty()) job.normals = resolve_cloud_file(directory, names.normals);
  if (is_directory(job.reference.path)) return list_directory_jobs(job, names.frame_offset);
  std::error_code ignored_error;
  if (is_pattern(names.reference) && !fs::exists(job.reference.path, ignored_error)) {
    throw InputError(names.reference + ": a sequence needs its frames, such as 1300:1599");
  }
  return {job};
}

}  // namespace pcqa::batch
