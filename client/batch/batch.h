#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "client/analysis/flicker.h"
#include "client/batch/fingerprints.h"
#include "client/batch/job_runner.h"
#include "client/batch/locked_file.h"
#include "client/batch/manifest.h"
#include "client/batch/model_pins.h"
#include "client/batch/results_layout.h"

namespace pcqa::batch {

struct SavedRow;

struct BatchFiles {
  std::string manifest;
  std::string results;
  // Replace a results file that is not this batch's.
  bool overwrite = false;
};

// Scores a manifest into a results file, which is also all that it needs to resume. Rows are
// appended as they arrive, and put in the manifest's order at the end.
class Batch : private ResultSink {
 public:
  // Locks the results file, and determines which of its rows are still valid, without changing it.
  // `options` must name its metrics. Throws client::InputError if the file is not this batch's.
  Batch(const BatchFiles& files, Manifest manifest, const v1::ScoreOptions& options,
        StreamPool& pool, const v1::DescribeResponse& server);

  const std::vector<Job>& jobs() const { return plan_.jobs; }
  std::size_t job_count() const { return plan_.jobs.size(); }
  std::size_t pending_count() const { return pending_.size(); }
  // The number of jobs whose saved scores are from another version of the scoring rules. They are
  // kept only if no job is pending, and are otherwise pending too.
  std::size_t outdated_count() const { return outdated_count_; }
  // Scores from another version of the rules cannot be computed again, so a file that will lose any
  // is first copied to this path. Otherwise it is empty.
  const std::string& backup_path() const { return backup_path_; }

  // Scores the pending jobs. Answers that arrive before an exception are saved.
  void run_pending_jobs(std::vector<ResultSink*> sinks);

  // Passes the answer of each job in the results, kept or new, to `sink`.
  void replay_answers(ResultSink& sink) const;

  // After run_pending_jobs(), the first job of each sequence that could not be tested for flicker.
  const std::vector<std::size_t>& flicker_untested_jobs() const { return flicker_untested_jobs_; }

 private:
  // One job under one metric.
  struct ResultRow {
    std::string line;  // Empty until the result is known.
    std::string fingerprint;
    std::optional<analysis::FrameBrightness> brightness;
    std::optional<double> rules_version;  // Set if it has a score.
  };

  void add_answer(std::size_t job, const v1::Answer& answer) override;

  std::string load_saved_results(double rules_version);
  void reuse_saved_row(const SavedRow& saved, std::size_t job, const JobDigests& digests);
  void select_pending_jobs(double rules_version);
  void choose_backup_path();
  void store_row(std::size_t job, const ResultCells& cells, const std::string& fingerprint);
  void add_flicker_findings();
  void rewrite_file();

  BatchFiles files_;
  Manifest manifest_;
  JobPlan plan_;
  StreamPool& pool_;
  LockedFile file_;
  ResultsLayout layout_;
  ModelPins models_;
  std::vector<std::vector<ResultRow>> rows_;  // By job, then by metric.
  std::vector<std::size_t> pending_;
  std::size_t outdated_count_ = 0;
  std::set<std::string> outdated_fingerprints_;
  std::string backup_path_;
  bool needs_backup_ = false;
  std::vector<std::size_t> flicker_untested_jobs_;
  bool has_saved_rows_ = false;
  // The old file stays until a job succeeds, so a mistyped option costs no saved result.
  bool is_file_rewritten_ = false;
};

}  // namespace pcqa::batch
