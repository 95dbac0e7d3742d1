#include "client/report/results_reader.h"

#include <fmt/core.h>

#include <stdexcept>
#include <unordered_map>

#include "client/analysis/results_schema.h"
#include "client/report/table_cursor.h"

namespace pcqa::report {
namespace {

namespace column = analysis::column;

class ResultsFileReader {
 public:
  ResultsFileReader(const std::string& file, csv::Reader& reader, ResultsBuilder& builder)
      : file_(file), reader_(reader), row_(reader), builder_(builder) {}

  void read_rows() {
    while (row_.read_row()) {
      check_version();
      add_row();
    }
    if (jobs_.empty()) throw csv::CsvError(file_ + ": the file holds no results");

    std::size_t expected_count = 0;
    for (const auto& [manifest, row_count] : manifest_sizes_) expected_count += row_count;
    if (jobs_.size() < expected_count) {
      builder_.results().warnings.push_back(fmt::format(
          "{} covers {} of the manifest's {} rows: the batch did not finish, or rows were removed",
          file_, jobs_.size(), expected_count));
    }
  }

 private:
  // The destination of one row of a manifest.
  struct Job {
    ResultsBuilder::EncodeId encode;
    std::pmr::map<std::string, std::size_t> frame_indices;  // By label.
  };

  struct MeasureColumn {
    analysis::Measure measure;
    ColumnIndex column;
    const Settings* settings;
    std::optional<std::size_t> measure_index{};  // Assigned at the first value.
  };

  // What the rows with the same metric, model and parameters have in common.
  struct RowDescription {
    std::vector<MeasureColumn> measures;
    Settings parameters;
    std::set<std::size_t> contents;  // Those that already list the parameters.
  };

  void check_version() const {
    const auto version = row_.get_positive_number(version_);
    if (!version) row_.throw_error("the row is cut short; run the batch again to complete it");
    if (*version > column::kCurrentVersion) {
      row_.throw_error("these results need a newer release of pcqa");
    }
  }

  ResultsBuilder::EncodeId add_encode() {
    const std::size_t frame_count = row_.get_count(frame_count_);
    // A manifest may give each frame a row of its own.
    const bool is_frame_row = frame_count == 1 && !row_.get_text(frame_).empty();
    const auto id = builder_.add_encode(row_.get_text(content_), row_.get_text(codec_),
                                        row_.get_text(rate_), is_frame_row);
    Encode& encode = builder_.get_encode(id);
    for (std::size_t basis = 0; basis < kRateBasisCount; ++basis) {
      encode.rates[basis].bits += row_.get_rate(bits_[basis]);
    }
    // The column is the user's own, and may hold anything in a file that predates its use.
    const std::string& frame_rate = row_.get_text(frame_rate_);
    const auto frames_per_second = csv::parse_number(frame_rate, csv::DecimalMark::kPoint);
    if (frames_per_second > 0) encode.frames_per_second = *frames_per_second;
    encode.frame_count += frame_count;
    return id;
  }

  RowDescription& get_row_description() {
    std::string key;
    for (const ColumnIndex index :
         {metric_, measures_, model_, digest_, parameters_, rules_version_}) {
      key.append(row_.get_text(index)).push_back('\0');
    }
    const auto [entry, is_new] = descriptions_.try_emplace(std::move(key));
    RowDescription& description = entry->second;
    if (!is_new) return description;

    const std::string& model = row_.get_text(model_);
    if (!model.empty()) builder_.results().models.insert(model);
    description.parameters.insert_range(analysis::parse_list(row_.get_text(parameters_)));
    // A model scores only the parameters that it was trained with.
    Settings model_settings{{"model", fmt::format("{} ({:.8})", model, row_.get_text(digest_))}};
    if (const std::string& version = row_.get_text(rules_version_); !version.empty())
      model_settings.emplace("rules_version", version);
    for (const auto& parameter : description.parameters) {
      if (parameter.first == "viewing_resolution") model_settings.insert(parameter);
    }
    try {
      for (const auto& measure :
           analysis::parse_measures(row_.get_text(measures_), row_.get_text(metric_))) {
        description.measures.push_back(
            {measure, measure.is_score ? score_ : reader_.find_column(measure.name),
             builder_.add_settings(measure,
                                   measure.is_score ? model_settings : description.parameters)});
      }
    } catch (const std::invalid_argument& error) {
      row_.throw_error(error.what());
    }
    return description;
  }

  std::shared_ptr<const std::filesystem::path> get_manifest_directory() {
    const std::string& manifest = row_.get_text(manifest_);
    auto& directory = directories_[manifest];
    if (!directory) {
      const auto path = std::filesystem::path(file_).parent_path() / manifest;
      directory = std::make_shared<std::filesystem::path>(path.parent_path());
    }
    return directory;
  }

  void add_row() {
    const auto manifest =
        manifest_sizes_.insert_or_assign(row_.get_text(manifest_), row_.get_count(manifest_rows_))
            .first;
    const auto [job, is_new_job] =
        jobs_.try_emplace({&manifest->first, row_.get_count(manifest_row_)},
                          Job{{}, decltype(Job::frame_indices)(builder_.arena())});
    if (is_new_job) job->second.encode = add_encode();
    Encode& encode = builder_.get_encode(job->second.encode);
    const auto [entry, is_new_frame] =
        job->second.frame_indices.try_emplace(row_.get_text(frame_), encode.frames.size());
    Frame& frame = is_new_frame ? encode.frames.emplace_back() : encode.frames[entry->second];
    if (is_new_frame) {
      frame.label = entry->first;
      frame.reference = row_.get_text(reference_);
      frame.distorted = row_.get_text(distorted_);
      frame.directory = get_manifest_directory();
    }
    if (frame.error.empty()) frame.error = row_.get_text(error_);
    if (const auto count = row_.get_positive_number(reference_points_))
      frame.reference_points = *count;
    frame.findings.insert_range(analysis::parse_list(row_.get_text(messages_)));
    add_values(job->second.encode.content, encode, frame);
  }

  void add_values(std::size_t content, Encode& encode, Frame& frame) {
    RowDescription& description = get_row_description();
    const std::string& metric = row_.get_text(metric_);
    for (MeasureColumn& source : description.measures) {
      const auto value = source.measure.is_score ? row_.get_positive_number(source.column)
                                                 : row_.get_number(source.column);
      if (!value) continue;
      if (!source.measure_index)
        source.measure_index = builder_.add_measure({source.measure, 0, metric});
      if (!builder_.set_value(encode, frame, *source.measure_index, *value, source.settings)) {
        row_.throw_error(fmt::format("the row duplicates an earlier one ({} of \"{}\")",
                                     source.measure.name, frame.distorted));
      }
      if (source.measure.is_score) {
        auto& difference = builder_.results().measures[*source.measure_index].resolvable_difference;
        difference = std::max(difference, row_.get_positive_number(resolvable_difference_));
      } else if (description.contents.insert(content).second) {
        builder_.results().contents[content].parameters[metric].insert_range(
            description.parameters);
      }
    }
  }

  const std::string& file_;
  csv::Reader& reader_;
  TableCursor row_;
  ResultsBuilder& builder_;
  // By manifest and row number. The names are the keys of `manifest_sizes_`.
  std::pmr::map<std::pair<const std::string*, std::size_t>, Job> jobs_{builder_.arena()};
  std::map<std::string, std::size_t> manifest_sizes_;
  std::unordered_map<std::string, RowDescription> descriptions_;
  std::map<std::string, std::shared_ptr<const std::filesystem::path>> directories_;

  const std::size_t version_ = reader_.require_column(column::kVersion);
  const std::size_t manifest_ = reader_.require_column(column::kManifest);
  const std::size_t manifest_row_ = reader_.require_column(column::kManifestRow);
  const std::size_t manifest_rows_ = reader_.require_column(column::kManifestRows);
  const std::size_t frame_count_ = reader_.require_column(column::kFrameCount);
  const ColumnIndex content_ = reader_.require_column(column::kContent);
  const ColumnIndex frame_ = reader_.require_column(column::kFrame);
  const std::array<ColumnIndex, kRateBasisCount> bits_{reader_.require_column(column::kBits),
                                                       reader_.find_column(column::kGeometryBits),
                                                       reader_.find_column(column::kAttributeBits)};
  const ColumnIndex reference_ = reader_.require_column(column::kReference);
  const ColumnIndex distorted_ = reader_.require_column(column::kDistorted);
  const ColumnIndex error_ = reader_.require_column(column::kError);
  const ColumnIndex reference_points_ = reader_.require_column(column::kReferencePoints);
  const ColumnIndex messages_ = reader_.require_column(column::kMessages);
  const ColumnIndex metric_ = reader_.require_column(column::kMetric);
  const ColumnIndex model_ = reader_.require_column(column::kModel);
  const ColumnIndex digest_ = reader_.require_column(column::kModelDigest);
  const ColumnIndex parameters_ = reader_.require_column(column::kParameters);
  const ColumnIndex score_ = reader_.require_column(column::kScore);
  const ColumnIndex rules_version_ = reader_.find_column(column::kRulesVersion);
  const ColumnIndex measures_ = reader_.find_column(column::kMeasures);
  const ColumnIndex resolvable_difference_ = reader_.find_column(column::kResolvableDifference);
  const ColumnIndex frame_rate_ = row_.find_column(column::kFrameRateSpellings);
  const ColumnIndex codec_ = row_.find_column(column::kCodecSpellings);
  const ColumnIndex rate_ = row_.find_column(column::kRateSpellings);
};

}  // namespace

void read_results_file(const std::string& file, csv::Reader& reader, ResultsBuilder& builder) {
  ResultsFileReader(file, reader, builder).read_rows();
}

}  // namespace pcqa::report
