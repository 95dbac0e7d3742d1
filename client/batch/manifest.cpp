#include "client/batch/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <tuple>

#include "client/analysis/results_schema.h"
#include "client/batch/frame_matching.h"
#include "client/csv/reader.h"
#include "client/csv/unicode.h"
#include "client/library/cloud_source.h"
#include "client/library/errors.h"

namespace pcqa::batch {
namespace {

constexpr double kMaxBits = 1e18;
constexpr double kMaxFrameOffset = 1e15;

// "Geometry bits" and "geometry-bits" both give "geometry_bits".
std::string make_column_key(std::string_view heading) {
  std::string key = csv::normalize_name(heading);
  std::ranges::replace_if(key, [](char c) { return c == ' ' || c == '-'; }, '_');
  return key;
}

class ManifestReader {
 public:
  ManifestReader(const std::filesystem::path& file, const ManifestOptions& options)
      : file_(file), options_(options), reader_(file, {"reference", "distorted"}) {
    // The results have columns of their own for these.
    static const std::set<std::string> kReservedColumns = {
        "reference", "distorted", "stimulus",      "content",
        "frame",     "bits",      "geometry_bits", "attribute_bits"};
    reader_.require_column("reference");
    reader_.require_column("distorted");
    const std::set<std::size_t> used_unnamed_columns = reader_.find_used_unnamed_columns();
    for (std::size_t column = 0; column < reader_.columns().size(); ++column) {
      const std::string& heading = reader_.columns()[column];
      if (heading.empty() && !used_unnamed_columns.contains(column)) continue;
      if (!heading.empty()) {
        columns_.emplace(make_column_key(heading), reader_.require_column(heading));
      }
      if (kReservedColumns.contains(csv::normalize_name(heading))) continue;
      manifest_.passthrough.push_back(heading.empty() ? fmt::format("column_{}", column + 1)
                                                      : client::escape_invalid_utf8(heading));
      passthrough_indices_.push_back(column);
    }
    for (const std::string& name : options.parameter_names) {
      if (columns_.contains(make_column_key(name)) &&
          !std::ranges::contains(manifest_.parameter_names, name)) {
        manifest_.parameter_names.push_back(name);
      }
    }
  }

  Manifest read_all_rows() {
    while (reader_.read_unchecked_row(row_)) {
      // Two directories may well be called "mean" and "1".
      const bool names_a_pair = !get_cell("reference").empty() && !get_cell("distorted").empty();
      if (!names_a_pair && csv::is_summary_row(row_)) continue;
      add_row();
      if (manifest_.jobs.size() > kMaxJobs) {
        throw_row_error(fmt::format("a batch is limited to {} jobs", kMaxJobs));
      }
    }
    if (manifest_.rows.empty()) throw csv::CsvError(file_.string() + ": no jobs under the header");
    return std::move(manifest_);
  }

 private:
  std::string get_cell(const std::string& name) const {
    const auto column = columns_.find(name);
    return column == columns_.end() ? "" : row_.cells[column->second];
  }

  std::string get_first_cell(std::initializer_list<const char*> names) const {
    for (const char* name : names) {
      if (std::string cell = get_cell(name); !cell.empty()) return cell;
    }
    return "";
  }

  std::optional<double> get_number(const std::string& name) const {
    return columns_.contains(name) ? reader_.get_number(row_, columns_.at(name)) : std::nullopt;
  }

  std::optional<std::int64_t> get_integer(const std::string& name, double min, double max) const {
    const std::optional<double> value = get_number(name);
    if (!value) return std::nullopt;
    if (*value != std::trunc(*value) || *value < min || *value > max) {
      throw_row_error(fmt::format("{} is \"{}\", which is not an integer from {:.0f} to {:.0f}",
                                  name, get_cell(name), min, max));
    }
    return static_cast<std::int64_t>(*value);
  }

  [[noreturn]] void throw_row_error(const std::string& message) const {
    reader_.throw_error(row_.line, message);
  }

  void add_row() {
    ManifestRow row;
    JobSettings settings;
    std::vector<Job> jobs;
    std::string error;
    try {
      reader_.check_cell_count(row_);
      const JobSpecification names = read_job_specification();
      jobs = list_jobs(file_.parent_path(), names);
      read_sizes(names, row);
      settings = read_settings();
    } catch (const csv::CsvError& exception) {
      error = exception.what();
    } catch (const client::InputError& exception) {
      error = fmt::format("{}, line {}: {}", file_.string(), row_.line, exception.what());
    }
    if (jobs.empty()) {
      jobs.emplace_back().reference.name = client::escape_invalid_utf8(get_cell("reference"));
      jobs.back().distorted.name = client::escape_invalid_utf8(get_cell("distorted"));
    }
    row.content = client::escape_invalid_utf8(get_first_cell({"content", "sequence", "reference"}));
    row.stimulus = client::escape_invalid_utf8(get_cell("stimulus"));
    row.encode_index = manifest_.rows.size();
    if (Job& job = jobs.front(); job.frame.empty() && !get_cell("frame").empty()) {
      job.frame = client::escape_invalid_utf8(get_cell("frame"));
      job.sequence = csv::convert_to_nfc(row.content);
      const std::tuple key{job.sequence,
                           csv::normalize_name(get_first_cell(analysis::column::kCodecSpellings)),
                           csv::normalize_name(get_first_cell(analysis::column::kRateSpellings))};
      row.encode_index = encode_indices_.emplace(key, row.encode_index).first->second;
    }
    row.frame_count = jobs.size();
    for (const std::size_t column : passthrough_indices_) {
      row.passthrough.push_back(
          client::escape_invalid_utf8(reader_.get_portable_cell(row_, column)));
    }

    for (Job& job : jobs) {
      job.settings = settings;
      job.source_index = manifest_.rows.size();
      if (job.error.empty()) job.error = error;
      manifest_.jobs.push_back(std::move(job));
    }
    manifest_.rows.push_back(std::move(row));
  }

  JobSpecification read_job_specification() const {
    for (const char* name : {"reference", "distorted"}) {
      if (get_cell(name).empty()) throw_row_error(fmt::format("{} is empty", name));
    }
    JobSpecification names{get_cell("reference"), get_cell("distorted"), get_cell("normals"),
                           std::nullopt,
                           get_integer("frame_offset", -kMaxFrameOffset, kMaxFrameOffset)};
    if (names.normals.empty()) names.normals = options_.normals;
    // Beside two plain names, a number in this column is a frame count, which needs no action.
    const std::string frames = get_cell("frames");
    const bool is_count = !is_pattern(names.reference) && !is_pattern(names.distorted) &&
                          csv::parse_number(frames, csv::DecimalMark::kPoint);
    if (!frames.empty() && !is_count) names.frames = parse_frame_range(frames);
    return names;
  }

  JobSettings read_settings() const {
    JobSettings settings;
    settings.input = options_.input;
    if (const std::string format = get_cell("input_format"); !format.empty()) {
      settings.input.format = client::escape_invalid_utf8(csv::normalize_name(format));
    }
    settings.input.colour_bits =
        get_integer("colour_bits", 8, 16).value_or(settings.input.colour_bits);
    settings.viewing_resolution = get_integer("viewing_resolution", 1, 1e9).value_or(0);
    for (const std::string& name : manifest_.parameter_names) {
      const std::string key = make_column_key(name);
      const std::string cell = get_cell(key);
      if (cell.empty()) continue;
      const bool is_number = csv::parse_number(cell, csv::DecimalMark::kPoint) ||
                             csv::parse_number(cell, csv::DecimalMark::kComma);
      const double number = is_number ? get_number(key).value_or(NAN) : NAN;
      // Spreadsheets write true as TRUE. The server refuses text that is no valid value.
      settings.parameters[name] = std::isnan(number)
                                      ? client::escape_invalid_utf8(csv::normalize_name(cell))
                                      : csv::format_number(number);
    }
    return settings;
  }

  // Only `attribute_bits` may be 0, for a cloud without attributes.
  std::optional<double> read_bit_count(const std::string& name) const {
    const std::optional<double> bits = get_number(name);
    if (!bits || (*bits > 0 && *bits < kMaxBits) || (*bits == 0 && name == "attribute_bits"))
      return bits;
    throw_row_error(
        fmt::format("{} is \"{}\", which is not a number of bits", name, get_cell(name)));
  }

  void read_sizes(const JobSpecification& names, ManifestRow& row) const {
    row.geometry_bits = read_bit_count("geometry_bits");
    row.attribute_bits = read_bit_count("attribute_bits");
    row.bits = read_bit_count("bits");
    if (!row.bits) row.bits = measure_bitstream(names);
    if (!row.bits && row.geometry_bits && row.attribute_bits) {
      row.bits = *row.geometry_bits + *row.attribute_bits;
    }
  }

  std::optional<double> measure_bitstream(const JobSpecification& names) const {
    const std::string bitstream = get_cell("bitstream");
    if (bitstream.empty()) return std::nullopt;
    if (!is_pattern(bitstream) || !names.frames) return get_file_bits(bitstream);
    double bits = 0;
    for (std::int64_t frame = names.frames->first; frame <= names.frames->last; ++frame) {
      bits += get_file_bits(format_frame_name(bitstream, frame + names.frame_offset.value_or(0)));
    }
    return bits;
  }

  double get_file_bits(const std::string& name) const {
    std::error_code error;
    const auto bytes =
        std::filesystem::file_size(resolve_cloud_file(file_.parent_path(), name).path, error);
    if (error || bytes == 0) {
      throw_row_error(
          fmt::format("bitstream {}: {}", name, error ? error.message() : "the file is empty"));
    }
    return 8 * static_cast<double>(bytes);
  }

  std::filesystem::path file_;
  const ManifestOptions& options_;
  csv::Reader reader_;
  csv::Row row_;
  std::map<std::string, std::size_t> columns_;
  std::vector<std::size_t> passthrough_indices_;
  // By content, codec and rate.
  std::map<std::tuple<std::string, std::string, std::string>, std::size_t> encode_indices_;
  Manifest manifest_;
};

}  // namespace

Manifest read_manifest(const std::filesystem::path& file, const ManifestOptions& options) {
  return ManifestReader(file, options).read_all_rows();
}

}  // namespace pcqa::batch
