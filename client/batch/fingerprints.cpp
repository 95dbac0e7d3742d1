#include "client/batch/fingerprints.h"

#include <fmt/core.h>
#include <google/protobuf/text_format.h>
#include <xxhash.h>

#include <array>
#include <filesystem>
#include <fstream>
#include <memory>

#include "client/batch/job_request.h"

namespace pcqa::batch {
namespace {

std::string format_hash(XXH128_hash_t hash) {
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

// Empty on failure. A pipe is left unread, for the upload.
std::string hash_file(const std::string& path) {
  std::error_code ignored_error;
  if (!std::filesystem::is_regular_file(path, ignored_error)) return "";
  const std::unique_ptr<XXH3_state_t, decltype(&XXH3_freeState)> state(XXH3_createState(),
                                                                       XXH3_freeState);
  XXH3_128bits_reset(state.get());
  std::ifstream file(path, std::ios::binary);
  std::array<char, 1 << 16> block{};
  while (file.read(block.data(), block.size()).gcount() > 0) {
    XXH3_128bits_update(state.get(), block.data(), file.gcount());
  }
  return file.eof() ? format_hash(XXH3_128bits_digest(state.get())) : "";
}

}  // namespace

JobDigests get_sent_digests(const v1::Answer& answer) {
  return {answer.reference_fingerprint(), answer.distorted_fingerprint(),
          answer.normals_fingerprint()};
}

const std::string& FileDigestCache::get_digest(const std::string& path) {
  const auto [entry, is_new] = digests_.try_emplace(path);
  if (is_new) entry->second = hash_file(path);
  return entry->second;
}

std::optional<JobDigests> FileDigestCache::hash_job_files(const Job& job) {
  JobDigests digests{get_digest(job.reference.path), get_digest(job.distorted.path), ""};
  if (digests.reference.empty() || digests.distorted.empty()) return std::nullopt;
  if (!job.normals.path.empty()) {
    // An unreadable normals file must not match a result that was computed without one.
    digests.normals =
        get_digest(job.normals.path).empty() ? "unreadable" : get_digest(job.normals.path);
  }
  return digests;
}

// Stored files depend on this layout: a setting may enter it only where it is not the default.
std::string compute_fingerprint(const v1::ScoreOptions& options, const JobSettings& settings,
                                const JobDigests& digests, const ResultCells& cells) {
  // Unlike the binary form, this one sorts maps.
  std::string text;
  google::protobuf::TextFormat::PrintToString(make_job_options(options, settings), &text);
  text += digests.reference + digests.distorted + digests.normals;
  if (settings.input != InputSettings{}) {
    text += fmt::format(" {} {}", settings.input.format, settings.input.colour_bits);
  }
  for (const auto& [column, cell] : cells) {
    text.append(1, '\0').append(column).append("=").append(cell);
  }
  // The letter keeps a spreadsheet from reading it as a number.
  return "x" + format_hash(XXH3_128bits(text.data(), text.size()));
}

}  // namespace pcqa::batch
