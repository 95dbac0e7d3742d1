#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/batch/job.h"

// Expands names, patterns and directories into jobs. These functions throw client::InputError.
namespace pcqa::batch {

// Both ends are included.
struct FrameRange {
  std::int64_t first = 0;
  std::int64_t last = 0;
};

// Reads "1300:1599", "1300-1599" or "1300..1599".
FrameRange parse_frame_range(const std::string& text);

bool is_directory(const std::string& path);

// Whether the name has a placeholder for the frame's number, such as %d or %04d.
bool is_pattern(const std::string& name);
std::string format_frame_name(const std::string& pattern, std::int64_t frame);

// The file that `name` means, relative to `directory`. Where no file has exactly that name, Windows
// separators and the other Unicode normalisation form are tried.
CloudFile resolve_cloud_file(const std::filesystem::path& directory, const std::string& name);

// The names of one command or manifest row. Each is a file, a pattern or a directory.
struct JobSpecification {
  std::string reference;
  std::string distorted;
  std::string normals;               // Optional.
  std::optional<FrameRange> frames;  // The reference's numbers.
  // The distorted frame's number minus the reference's.
  std::optional<std::int64_t> frame_offset;
};

// The frames of two patterns, of two directories, or else the one pair.
std::vector<Job> list_jobs(const std::filesystem::path& directory, const JobSpecification& names);

}  // namespace pcqa::batch
