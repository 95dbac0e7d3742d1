#pragma once

#include <map>
#include <optional>
#include <string>

#include "client/batch/job.h"
#include "client/batch/result_cells.h"
#include "pcqa/v1/service.pb.h"

// A fingerprint ties a saved result to the bytes of its files and to the options. File times play
// no part, so copying a directory causes no rescoring, and no rewritten file is missed.
namespace pcqa::batch {

// The XXH3-128 hashes of a job's files, in hexadecimal.
struct JobDigests {
  std::string reference;
  std::string distorted;
  std::string normals;  // Empty without a normals file.
};

// The hashes of the bytes that were sent for `answer`.
JobDigests get_sent_digests(const v1::Answer& answer);

// Hashes files as they are now, each at most once.
class FileDigestCache {
 public:
  // Nothing if the reference or the distorted cloud cannot be read.
  std::optional<JobDigests> hash_job_files(const Job& job);

 private:
  const std::string& get_digest(const std::string& path);

  std::map<std::string, std::string> digests_;
};

std::string compute_fingerprint(const v1::ScoreOptions& options, const JobSettings& settings,
                                const JobDigests& digests, const ResultCells& cells);

}  // namespace pcqa::batch
