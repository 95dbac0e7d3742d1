#include "client/gates/stored_results.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <cmath>

#include "client/analysis/results_schema.h"
#include "client/csv/reader.h"

namespace pcqa::gates {
namespace {

class StoredResultReader {
 public:
  explicit StoredResultReader(const std::string& path)
      : reader_(path, {analysis::column::kVersion}) {}

  std::vector<StoredResult> read_all_rows() {
    std::vector<StoredResult> results;
    while (reader_.read_row(row_)) {
      if (csv::is_summary_row(row_)) continue;
      const std::optional<double> version = get_number(analysis::column::kVersion);
      if (!version) reader_.throw_error(row_.line, "the row is incomplete; run the batch again");
      if (*version > analysis::column::kCurrentVersion) {
        reader_.throw_error(row_.line, "these results need a newer release of pcqa");
      }
      results.push_back(parse_row());
    }
    return results;
  }

 private:
  std::optional<std::size_t> find_column(const std::string& name) {
    const auto [entry, is_new] = columns_.try_emplace(name);
    if (is_new) entry->second = reader_.find_column(name);
    return entry->second;
  }

  // The first non-empty cell among the columns `names`.
  std::string get_text(std::initializer_list<const char*> names) {
    for (const char* name : names) {
      const auto column = find_column(name);
      if (column && !row_.cells[*column].empty()) return row_.cells[*column];
    }
    return "";
  }

  std::optional<double> get_number(const std::string& name) {
    const auto column = find_column(name);
    const auto value = column ? reader_.get_number(row_, *column) : std::nullopt;
    if (value && std::isnan(*value)) reader_.throw_error(row_.line, name + " is not a number");
    return value;
  }

  StoredResult parse_row() {
    using namespace analysis::column;
    StoredResult result;
    result.manifest_row = get_text({kManifest}) + '\0' + get_text({kManifestRow});
    result.distorted = get_text({kDistorted});
    result.frame = get_text({kFrame});
    result.metric = get_text({kMetric});
    result.error = get_text({kError});
    result.bits = get_number(kBits);
    const std::string rate = get_text(kRateSpellings);
    for (const std::string& part :
         {get_text({kContent}), get_text(kCodecSpellings),
          rate.empty() ? get_text({kStimulus}) : rate, result.frame, result.metric}) {
      result.key += csv::normalize_name(part) + '\0';
    }

    const std::string cell = get_text({kMeasures});
    auto& measures = measures_[{result.metric, cell}];
    if (!measures) {
      measures = std::make_shared<std::vector<analysis::Measure>>(
          analysis::parse_measures(cell, result.metric));
    }
    result.measures = measures;
    for (const analysis::Measure& measure : *measures) {
      if (const auto value = get_number(measure.is_score ? kScore : measure.name)) {
        result.values[measure.name] = *value;
      }
    }
    const std::string findings = get_text({kFindings});
    result.finding_kinds = absl::StrSplit(findings, ' ', absl::SkipEmpty());
    result.parameters.insert_range(analysis::parse_list(get_text({kParameters})));
    result.score_scale =
        fmt::format("model {} ({:.8}) with rules version {}", get_text({kModel}),
                    get_text({kModelDigest}), get_number(kRulesVersion).value_or(0));
    return result;
  }

  csv::Reader reader_;
  csv::Row row_;
  std::map<std::string, std::optional<std::size_t>> columns_;
  std::map<std::pair<std::string, std::string>,
           std::shared_ptr<const std::vector<analysis::Measure>>>
      measures_;
};

}  // namespace

std::vector<StoredResult> read_stored_results(const std::string& path) {
  return StoredResultReader(path).read_all_rows();
}

}  // namespace pcqa::gates
