#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "client/batch/job.h"

namespace pcqa::batch {

// What the jobs of one row have in common.
struct ManifestRow {
  std::string stimulus;  // Empty to use the distorted file's name.
  std::string content;
  // Sizes for all its frames together.
  std::optional<double> bits;
  std::optional<double> geometry_bits;
  std::optional<double> attribute_bits;
  std::size_t frame_count = 0;
  // The index of the first row of its encode. That is its own unless each frame has a row.
  std::size_t encode_index = 0;
  std::vector<std::string> passthrough;
};

struct Manifest {
  // The headings of the columns that are copied to the results.
  std::vector<std::string> passthrough;
  // The parameters that have a column.
  std::vector<std::string> parameter_names;
  std::vector<ManifestRow> rows;
  // Job::source_index is the index of the row.
  std::vector<Job> jobs;
};

struct ManifestOptions {
  // A column with one of these names sets that parameter for its row.
  std::vector<std::string> parameter_names;
  // For rows that do not set their own. `normals` is an absolute path, or empty.
  InputSettings input;
  std::string normals;
};

// A bad row gives jobs with an error. A file that cannot be read as a table, has no rows, or has
// more than kMaxJobs, throws csv::CsvError.
Manifest read_manifest(const std::filesystem::path& file, const ManifestOptions& options);

}  // namespace pcqa::batch
