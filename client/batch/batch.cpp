#include "client/batch/batch.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <set>

#include "client/analysis/results_schema.h"
#include "client/batch/job_runner.h"
#include "client/batch/progress_bar.h"
#include "client/batch/saved_results.h"
#include "client/batch/sequence_peak.h"
#include "client/csv/unicode.h"
#include "client/csv/writer.h"

namespace pcqa::batch {
namespace {

[[noreturn]] void throw_conflict(const BatchFiles& files, const std::string& conflict) {
  throw client::InputError(files.results + ": left as it is, because " + conflict +
                           "; choose another --output, or add --overwrite");
}

// It stays the same when the two files move together.
std::string get_relative_manifest_path(const BatchFiles& files) {
  const auto get_directory = [](const std::string& file) {
    return std::filesystem::absolute(file).parent_path();
  };
  const auto directory =
      std::filesystem::relative(get_directory(files.manifest), get_directory(files.results));
  const auto name = std::filesystem::path(files.manifest).filename();
  return client::escape_invalid_utf8((directory / name).lexically_normal());
}

// This applies with --overwrite too.
void check_output_is_not_input(const BatchFiles& files, const std::vector<Job>& jobs) {
  if (std::filesystem::is_empty(files.results)) return;
  const auto check_input = [&](const std::string& input) {
    std::error_code ignored_error;
    if (std::filesystem::equivalent(files.results, input, ignored_error)) {
      throw client::InputError(files.results + ": the results would overwrite this input");
    }
  };
  check_input(files.manifest);
  for (const Job& job : jobs) {
    check_input(job.reference.path);
    check_input(job.distorted.path);
    check_input(job.normals.path);
  }
}

// Nothing for a row without a score. The first release stored no version, which reads as 0.
std::optional<double> get_rules_version(const ResultCells& cells) {
  if (!cells.contains(analysis::column::kScore)) return std::nullopt;
  return get_number(cells, analysis::column::kRulesVersion).value_or(0);
}

}  // namespace

Batch::Batch(const BatchFiles& files, Manifest manifest, const v1::ScoreOptions& options,
             StreamPool& pool, const v1::DescribeResponse& server)
    : files_(files),
      manifest_(std::move(manifest)),
      plan_{std::move(manifest_.jobs), options, /*needs_fingerprints=*/true},
      pool_(pool),
      file_(files.results),
      layout_(manifest_, get_relative_manifest_path(files), options, server),
      models_(server, options),
      rows_(job_count(), std::vector<ResultRow>(options.metrics_size())) {
  check_output_is_not_input(files, plan_.jobs);
  assign_sequence_peaks(pool, server, options, plan_.jobs);
  if (const std::string conflict = load_saved_results(server.rules_version());
      !conflict.empty() && !files.overwrite) {
    throw_conflict(files, conflict);
  }
  select_pending_jobs(server.rules_version());
  choose_backup_path();
}

// Returns why the file should not be rewritten, or nothing.
std::string Batch::load_saved_results(double rules_version) {
  std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> jobs_by_pair;
  for (std::size_t index = 0; index < job_count(); ++index) {
    const Job& job = plan_.jobs[index];
    jobs_by_pair[{csv::convert_to_nfc(job.reference.name), csv::convert_to_nfc(job.distorted.name)}]
        .push_back(index);
  }
  SavedResults results(files_.results, layout_);
  FileDigestCache digest_cache;
  ProgressBar progress("Checking saved results", job_count() * plan_.options.metrics_size());
  std::set<std::string> checked_rows;
  bool has_listed_job = false;
  bool has_readable_job = false;
  for (SavedRow saved; results.read_row(saved); progress.advance()) {
    // A pair that is listed many times is checked once.
    if (!checked_rows.insert(saved.fingerprint + saved.pair.first + '\0' + saved.pair.second)
             .second) {
      continue;
    }
    if (get_rules_version(saved.cells).value_or(rules_version) != rules_version) {
      outdated_fingerprints_.insert(saved.fingerprint);
    }
    for (const std::size_t job : jobs_by_pair[saved.pair]) {
      has_listed_job = true;
      if (const auto digests = digest_cache.hash_job_files(plan_.jobs[job])) {
        has_readable_job = true;
        reuse_saved_row(saved, job, *digests);
      }
    }
  }
  has_saved_rows_ = !checked_rows.empty();
  if (!results.conflict().empty() || checked_rows.empty()) return results.conflict();
  if (!has_listed_job) return "none of its results is for a job of this manifest";
  if (!has_readable_job) return "none of the clouds behind its results can be read now";
  return "";
}

void Batch::reuse_saved_row(const SavedRow& saved, std::size_t job, const JobDigests& digests) {
  if (!plan_.jobs[job].error.empty()) return;
  if (compute_fingerprint(plan_.options, plan_.jobs[job].settings, digests, saved.cells) !=
      saved.fingerprint)
    return;
  if (saved.cells.contains(analysis::column::kScore) &&
      !models_.keep_model(get_cell(saved.cells, analysis::column::kModel),
                          get_cell(saved.cells, analysis::column::kModelDigest))) {
    return;
  }
  store_row(job, saved.cells, saved.fingerprint);
}

void Batch::select_pending_jobs(double rules_version) {
  std::vector<std::size_t> outdated;
  std::set<double> saved_versions;
  for (std::size_t job = 0; job < job_count(); ++job) {
    if (std::ranges::contains(rows_[job], "", &ResultRow::line)) {
      pending_.push_back(job);
      continue;
    }
    bool is_outdated = false;
    for (const ResultRow& row : rows_[job]) {
      if (row.rules_version) saved_versions.insert(*row.rules_version);
      is_outdated |= row.rules_version.value_or(rules_version) != rules_version;
    }
    if (is_outdated) outdated.push_back(job);
  }
  outdated_count_ = outdated.size();
  if (!pending_.empty() || saved_versions.size() > 1) pending_.append_range(outdated);
  std::ranges::sort(pending_);
  for (const std::size_t job : pending_) rows_[job].assign(rows_[job].size(), {});
}

void Batch::choose_backup_path() {
  for (const std::vector<ResultRow>& rows : rows_) {
    for (const ResultRow& row : rows) outdated_fingerprints_.erase(row.fingerprint);
  }
  needs_backup_ = !outdated_fingerprints_.empty();
  if (!needs_backup_) return;
  backup_path_ = files_.results + ".bak";
  for (int number = 2; std::filesystem::exists(std::filesystem::symlink_status(backup_path_));
       ++number) {
    backup_path_ = files_.results + "." + std::to_string(number) + ".bak";
  }
}

void Batch::store_row(std::size_t job, const ResultCells& cells, const std::string& fingerprint) {
  using namespace analysis::column;
  ResultRow row{layout_.format_row(plan_.jobs[job], cells, fingerprint), fingerprint, {}, {}};
  if (const auto offset = get_number(cells, kLumaOffset)) {
    row.brightness = {*offset, get_number(cells, kReferencePoints).value_or(0)};
  }
  row.rules_version = get_rules_version(cells);
  const auto& metrics = plan_.options.metrics();
  const auto metric = std::ranges::find(metrics, get_cell(cells, kMetric));
  rows_[job].at(metric - metrics.begin()) = std::move(row);
}

void Batch::add_answer(std::size_t job, const v1::Answer& answer) {
  for (const ResultCells& cells : layout_.extract_cells(answer)) {
    // A row without a fingerprint is scored again by the next run.
    store_row(job, cells,
              cells.contains(analysis::column::kError)
                  ? ""
                  : compute_fingerprint(plan_.options, plan_.jobs[job].settings,
                                        get_sent_digests(answer), cells));
  }
  if (is_file_rewritten_) {
    for (const ResultRow& row : rows_[job]) file_.append(row.line);
  } else if (!answer.has_error()) {
    rewrite_file();
    is_file_rewritten_ = true;
  }
}

void Batch::run_pending_jobs(std::vector<ResultSink*> sinks) {
  sinks.insert(sinks.begin(), this);
  try {
    run_jobs(pool_, plan_, pending_, &models_, sinks);
  } catch (...) {
    if (is_file_rewritten_) rewrite_file();
    throw;
  }
  if (has_saved_rows_ && !is_file_rewritten_ && pending_.size() == job_count() &&
      !files_.overwrite) {
    throw_conflict(files_, "every job failed");
  }
  if (plan_.options.channels() != v1::CHANNELS_GEOMETRY_ONLY) add_flicker_findings();
  rewrite_file();
}

void Batch::add_flicker_findings() {
  std::map<std::size_t, std::vector<std::size_t>> jobs_by_encode;
  for (std::size_t job = 0; job < job_count(); ++job) {
    if (plan_.jobs[job].frame.empty()) continue;
    jobs_by_encode[manifest_.rows[plan_.jobs[job].source_index].encode_index].push_back(job);
  }
  const auto compare_frames = [&](std::size_t a, std::size_t b) {
    return strverscmp(plan_.jobs[a].frame.c_str(), plan_.jobs[b].frame.c_str());
  };
  for (auto& [encode, jobs] : jobs_by_encode) {
    std::ranges::sort(jobs, [&](std::size_t a, std::size_t b) { return compare_frames(a, b) < 0; });
    // Rows that repeat a frame are several encodes that the manifest does not tell apart.
    const auto is_same_frame = [&](std::size_t a, std::size_t b) {
      return compare_frames(a, b) == 0;
    };
    if (std::ranges::adjacent_find(jobs, is_same_frame) != jobs.end()) {
      flicker_untested_jobs_.push_back(jobs.front());
      continue;
    }
    analysis::FlickerDetector detector;
    for (const std::size_t job : jobs) {
      const auto message = detector.add_frame(rows_[job].front().brightness);
      if (!message) continue;
      for (ResultRow& row : rows_[job]) {
        ResultCells cells = layout_.parse_row(row.line);
        add_flicker_finding(cells, *message);
        row.line = layout_.format_row(plan_.jobs[job], cells, row.fingerprint);
      }
    }
    if (!detector.has_tested_sequence()) flicker_untested_jobs_.push_back(jobs.front());
  }
}

void Batch::replay_answers(ResultSink& sink) const {
  for (std::size_t job = 0; job < job_count(); ++job) {
    v1::Answer answer;
    for (const ResultRow& row : rows_[job]) {
      *answer.add_results() = layout_.restore_result(layout_.parse_row(row.line));
    }
    sink.add_answer(job, answer);
  }
}

void Batch::rewrite_file() {
  if (needs_backup_) {
    std::filesystem::copy_file(files_.results, backup_path_);
    needs_backup_ = false;
  }
  const std::string header = layout_.format_header();
  std::vector<std::string_view> parts = {header};
  for (const std::vector<ResultRow>& rows : rows_) {
    for (const ResultRow& row : rows) parts.emplace_back(row.line);
  }
  // An ASCII file needs no mark, and some programs read one as part of the first heading.
  if (!std::ranges::all_of(parts, csv::is_ascii)) parts.insert(parts.begin(), csv::kByteOrderMark);
  file_.replace_contents(parts);
}

}  // namespace pcqa::batch
