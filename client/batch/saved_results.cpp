#include "client/batch/saved_results.h"

#include "client/analysis/results_schema.h"
#include "client/csv/file.h"
#include "client/csv/unicode.h"

namespace pcqa::batch {
namespace {

// A crash may leave half a row at the end, even inside quotes, and a power cut may leave zeros.
void truncate_incomplete_row(std::string& text) {
  std::size_t complete_length = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size() && text[i] != '\0'; ++i) {
    quoted ^= text[i] == '"';
    if (!quoted && (text[i] == '\n' || text[i] == '\r')) complete_length = i + 1;
  }
  text.resize(complete_length);
}

}  // namespace

SavedResults::SavedResults(const std::filesystem::path& file, const ResultsLayout& layout)
    : layout_(layout) {
  if (std::filesystem::is_empty(file)) return;
  try {
    read_header(file.string(), csv::read_file(file));
  } catch (const csv::CsvError&) {
    reader_.reset();
    conflict_ = "it does not hold the results of a batch";
  }
}

void SavedResults::read_header(const std::string& name, std::string text) {
  truncate_incomplete_row(text);
  reader_.emplace(name, std::move(text), std::vector<std::string>{analysis::column::kVersion});
  reference_ = reader_->require_column(analysis::column::kReference);
  distorted_ = reader_->require_column(analysis::column::kDistorted);
  manifest_ = reader_->require_column(analysis::column::kManifest);
  fingerprint_ = reader_->require_column(analysis::column::kFingerprint);
  version_ = reader_->require_column(analysis::column::kVersion);
  // The manifest's own columns lie between these two.
  const std::size_t error_index = reader_->find_column(analysis::column::kError).value_or(0);
  const std::size_t content_index = reader_->find_column(analysis::column::kContent).value_or(0);
  for (std::size_t i = 0; i < reader_->columns().size(); ++i) {
    const std::string& heading = reader_->columns()[i];
    // An earlier release copied such a column without the prefix, if it had no result of that name.
    if (i > error_index && i < content_index && layout_.has_column(kPassthroughPrefix + heading)) {
      continue;
    }
    if (layout_.is_result_column(heading)) {
      result_columns_.push_back(i);
    } else if (!heading.empty() && !layout_.has_column(heading)) {
      conflict_ = "its column \"" + heading + "\" is not in the manifest, and would be lost";
    }
  }
  for (const std::size_t index : reader_->find_used_unnamed_columns()) {
    conflict_ = "its column " + std::to_string(index + 1) + " has no heading, and would be lost";
  }
}

bool SavedResults::read_row(SavedRow& saved) {
  csv::Row row;
  try {
    while (reader_ && reader_->read_row(row)) {
      if (csv::is_summary_row(row)) {
        conflict_ = "its line " + std::to_string(row.line) + " is a summary, and would be lost";
        continue;
      }
      if (reader_->get_number(row, version_) > analysis::column::kCurrentVersion) {
        conflict_ = "a newer release of pcqa wrote it";
        return false;
      }
      if (row.cells[manifest_] != layout_.manifest_name()) {
        conflict_ = "it holds the results of another manifest, \"" + row.cells[manifest_] + '"';
      }
      if (row.cells[fingerprint_].empty()) continue;
      saved = {
          {csv::convert_to_nfc(row.cells[reference_]), csv::convert_to_nfc(row.cells[distorted_])},
          {},
          row.cells[fingerprint_]};
      for (const std::size_t i : result_columns_) {
        if (!row.cells[i].empty()) saved.cells[reader_->columns()[i]] = row.cells[i];
      }
      remove_flicker_finding(saved.cells);
      return true;
    }
  } catch (const csv::CsvError& error) {
    conflict_ = std::string("it is damaged (") + error.what() + ")";
  }
  return false;
}

}  // namespace pcqa::batch
