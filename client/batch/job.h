#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace pcqa::batch {

// The maximum number of jobs in one run.
inline constexpr std::size_t kMaxJobs = 1'000'000;

struct CloudFile {
  std::string path;  // The path that is opened.
  std::string name;  // As the user wrote it, in UTF-8.
};

// How the server reads a file. Empty and 0 let it infer the value.
struct InputSettings {
  std::string format;
  std::uint32_t colour_bits = 0;

  auto operator<=>(const InputSettings&) const = default;
};

// What may differ between the jobs of one run. Jobs share a stream only if these are equal.
struct JobSettings {
  InputSettings input;
  // These override the run's options, unless empty or 0.
  std::map<std::string, std::string> parameters;
  std::uint32_t viewing_resolution = 0;
  // The PSNR peak that was inferred for the job's whole sequence, or 0.
  double sequence_peak = 0;

  auto operator<=>(const JobSettings&) const = default;
};

// One distorted cloud and its reference.
struct Job {
  CloudFile reference;
  CloudFile distorted;
  // Supplies the reference's normals. Empty if there is no such file.
  CloudFile normals;
  JobSettings settings;
  // The frame's number or name. Empty for a still cloud.
  std::string frame;
  // Frames with the same name here have one reference sequence. Empty for a still cloud.
  std::string sequence;
  // The row of the manifest, or the argument, that the job comes from.
  std::size_t source_index = 0;
  // Why it cannot be scored, if that is known beforehand.
  std::string error;
  // Whether the cause of `error` is the client's timeout, and not the input.
  bool has_timed_out = false;
};

}  // namespace pcqa::batch
