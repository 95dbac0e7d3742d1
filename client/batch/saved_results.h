#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "client/batch/results_layout.h"
#include "client/csv/reader.h"

namespace pcqa::batch {

// A row that an earlier run scored.
struct SavedRow {
  // The names of the reference and the distorted cloud, in form NFC.
  std::pair<std::string, std::string> pair;
  ResultCells cells;
  std::string fingerprint;
};

// What is in the output file when a batch starts.
class SavedResults {
 public:
  SavedResults(const std::filesystem::path& file, const ResultsLayout& layout);

  // Reads the next row. Failed jobs, and a row that a crash truncated, are skipped.
  bool read_row(SavedRow& saved);

  // Why the file is not this batch's to rewrite, or empty. Complete once all rows are read.
  const std::string& conflict() const { return conflict_; }

 private:
  void read_header(const std::string& name, std::string text);

  const ResultsLayout& layout_;
  std::optional<csv::Reader> reader_;
  std::string conflict_;
  // Column indices.
  std::size_t reference_ = 0;
  std::size_t distorted_ = 0;
  std::size_t manifest_ = 0;
  std::size_t fingerprint_ = 0;
  std::size_t version_ = 0;
  std::vector<std::size_t> result_columns_;
};

}  // namespace pcqa::batch
