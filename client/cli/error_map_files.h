#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "client/batch/job.h"
#include "client/batch/result_sink.h"
#include "client/output/atomic_file_writer.h"

namespace pcqa::cli {

struct ErrorMapFlags {
  std::string path;       // A file, or a directory for several clouds. Empty for no maps.
  std::string format;     // "ply", "png" or "html". Empty to use the file's extension, or "ply".
  std::string predictor;  // Empty for the overall damage.
  v1::ErrorMapOptions::UpAxis up_axis = v1::ErrorMapOptions::UP_AXIS_AUTO;
};

// Saves a run's error maps. Each file is replaced atomically.
class ErrorMapFiles : public batch::ResultSink {
 public:
  // Chooses a path for each job. Throws InputError if one would replace a cloud.
  ErrorMapFiles(const ErrorMapFlags& flags, const std::vector<batch::Job>& jobs);

  // Requests maps in `options`, if the flags did.
  void add_to_options(v1::ScoreOptions& options) const;

  void add_error_map_chunk(std::size_t job_index, std::uint64_t offset,
                           std::string_view bytes) override;
  // Commits the job's map, unless the answer is an error.
  void add_answer(std::size_t job_index, const v1::Answer& answer) override;

  // Whether a map could not be written. That is reported at once, and does not stop the run.
  bool has_failed() const { return has_failed_; }

 private:
  void report_write_error(const std::system_error& error);

  v1::ErrorMapOptions options_;
  bool has_failed_ = false;
  std::vector<std::filesystem::path> paths_;
  std::optional<output::AtomicFileWriter> writer_;
};

}  // namespace pcqa::cli
