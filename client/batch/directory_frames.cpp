#include "client/batch/directory_frames.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <map>
#include <ranges>
#include <set>

#include "client/csv/unicode.h"
#include "client/library/cloud_source.h"
#include "client/library/errors.h"

namespace pcqa::batch {
namespace {

namespace fs = std::filesystem;

// Lower ranks are preferred. A file is no frame if a file of a lower rank has the same stem.
// Bitstreams and logs share the extensions from kLidar on, so those count only in a directory that
// has no file of a lower rank.
enum class ExtensionRank { kPreferred, kCloud, kLidar, kText };

std::optional<ExtensionRank> get_extension_rank(const fs::path& name) {
  using enum ExtensionRank;
  static const std::map<std::string, ExtensionRank> kRanks = {
      {".ply", kPreferred}, {".pcd", kPreferred}, {".drc", kPreferred}, {".las", kCloud},
      {".laz", kCloud},     {".xyz", kCloud},     {".pts", kCloud},     {".npy", kCloud},
      {".bin", kLidar},     {".txt", kText},      {".csv", kText}};
  const auto rank = kRanks.find(csv::fold_case(name.extension().string()));
  return rank == kRanks.end() ? std::nullopt : std::optional(rank->second);
}

bool has_compression_extension(const fs::path& name) {
  const std::string extension = csv::fold_case(name.extension().string());
  return extension == ".gz" || extension == ".zst";
}

// Puts frame 9 before frame 10.
struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  }
};

// File names by frame name.
using FrameFiles = std::map<std::string, std::vector<std::string>, NaturalOrder>;

// A frame's name is its file's name in form NFC, without any extension of a cloud: "x.ply.gz" and
// "x.ply.bin.ply" both give "x".
FrameFiles list_frame_files(const CloudFile& directory) {
  std::map<ExtensionRank, FrameFiles> files_by_rank;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory.path, error)) {
    const fs::path name = entry.path().filename();
    fs::path stem = has_compression_extension(name) ? name.stem() : name;
    const std::optional<ExtensionRank> rank = get_extension_rank(stem);
    if (!rank || name.string().starts_with('.')) continue;
    while (get_extension_rank(stem) || has_compression_extension(stem)) stem = stem.stem();
    files_by_rank[*rank][csv::convert_to_nfc(stem.string())].push_back(name);
  }
  if (error) throw client::InputError(directory.name + ": " + error.message());
  if (files_by_rank.empty()) {
    throw client::InputError(directory.name + ": the directory holds no point cloud file");
  }
  FrameFiles files;
  for (auto& [rank, ranked_files] : files_by_rank) {
    if (files.empty() || rank < ExtensionRank::kLidar) files.merge(ranked_files);
  }
  return files;
}

// Renames each frame of `files` that is a frame of `targets` plus a suffix, such as "x_rec" for
// "x".
FrameFiles remove_suffixes(const FrameFiles& files, const FrameFiles& targets) {
  FrameFiles renamed;
  for (const auto& [frame, names] : files) {
    std::size_t end = frame.size();
    while (end > 0 && end != std::string::npos && !targets.contains(frame.substr(0, end))) {
      end = frame.find_last_of("._- ", end - 1);
    }
    renamed[end == 0 ? frame : frame.substr(0, end)].append_range(names);
  }
  return renamed;
}

// The runs of digits in `name`, from last to first.
std::vector<std::string> list_digit_runs(const std::string& name) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::vector<std::string> runs;
  for (const auto run :
       name | std::views::chunk_by([&](char a, char b) { return is_digit(a) == is_digit(b); })) {
    if (is_digit(run.front())) runs.emplace(runs.begin(), run.begin(), run.end());
  }
  return runs;
}

// Renames each frame to its number minus `offset`. The number is the last run of digits that varies
// between the directory's names, as in "dancer_vox10_0001_r3".
FrameFiles rename_by_number(const CloudFile& directory, const FrameFiles& files,
                            std::int64_t offset) {
  constexpr std::size_t kMaxDigits = 18;
  const std::vector<std::string> first = list_digit_runs(files.begin()->first);
  const std::vector<std::string> last = list_digit_runs(files.rbegin()->first);
  std::size_t index = std::ranges::mismatch(first, last).in1 - first.begin();
  if (index == first.size()) index = 0;
  FrameFiles renamed;
  for (const auto& [frame, names] : files) {
    const std::vector<std::string> runs = list_digit_runs(frame);
    if (index >= runs.size() || runs[index].size() > kMaxDigits) {
      throw client::InputError(fmt::format("{}: {} has no frame number for the frame offset",
                                           directory.name, names.front()));
    }
    renamed[std::to_string(std::stoll(runs[index]) - offset)].append_range(names);
  }
  return renamed;
}

bool has_common_frame(const FrameFiles& a, const FrameFiles& b) {
  return std::ranges::any_of(a, [&](const auto& frame) { return b.contains(frame.first); });
}

// Sets `error` unless `directory` has exactly one file for `frame`.
CloudFile select_frame_file(const CloudFile& directory, FrameFiles& files, const std::string& frame,
                            std::string& error) {
  std::vector<std::string>& names = files[frame];
  std::ranges::sort(names);
  if (names.empty()) error = fmt::format("frame {} is missing from {}", frame, directory.name);
  if (names.size() > 1) {
    error = fmt::format("{} holds frame {} twice, as {} and {}", directory.name, frame, names[0],
                        names[1]);
  }
  const std::string& name = names.empty() ? frame : names.front();
  return {fs::path(directory.path) / name,
          client::escape_invalid_utf8(fs::path(directory.name) / name)};
}

}  // namespace

std::vector<Job> match_directories(const CloudFile& reference, const CloudFile& distorted,
                                   std::optional<std::int64_t> frame_offset) {
  FrameFiles references = list_frame_files(reference);
  FrameFiles decodes = list_frame_files(distorted);
  if (frame_offset) {
    references = rename_by_number(reference, references, 0);
    decodes = rename_by_number(distorted, decodes, *frame_offset);
  } else {
    if (!has_common_frame(references, decodes)) decodes = remove_suffixes(decodes, references);
    if (!has_common_frame(references, decodes)) references = remove_suffixes(references, decodes);
  }
  if (!has_common_frame(references, decodes)) {
    throw client::InputError(fmt::format(
        "no frame of {} matches one of {} (the first are {} and {}); a frame offset matches them "
        "by number: the distorted frame's minus the reference's",
        reference.name, distorted.name, references.begin()->second.front(),
        decodes.begin()->second.front()));
  }

  std::set<std::string, NaturalOrder> frames(std::from_range, std::views::keys(references));
  frames.insert_range(std::views::keys(decodes));
  std::vector<Job> jobs;
  for (const std::string& frame : frames) {
    Job& job = jobs.emplace_back();
    job.frame = client::escape_invalid_utf8(frame);
    job.sequence = reference.name;
    job.reference = select_frame_file(reference, references, frame, job.error);
    job.distorted = select_frame_file(distorted, decodes, frame, job.error);
  }
  return jobs;
}

}  // namespace pcqa::batch
