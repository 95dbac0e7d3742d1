#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "client/analysis/measure.h"
#include "client/batch/job.h"
#include "pcqa/v1/service.pb.h"

namespace pcqa::batch {

// Pools the measures of one sequence's frames.
class SequenceSummary {
 public:
  SequenceSummary(const std::string& reference, const std::string& distorted,
                  const v1::DescribeResponse& server, const v1::ScoreOptions& options);

  void add_frame(const Job& job, const v1::Answer& answer);

  // Why metrics cannot be pooled. A mean never omits a failed frame or mixes two models.
  std::vector<std::string> list_pooling_errors() const;

  // Both cover the metrics that can be pooled, end with a newline, and are empty if there are none.
  std::string format_text() const;
  std::string format_json() const;

 private:
  struct MeasureSeries {
    std::string metric;
    analysis::Measure measure;
    bool is_primary = true;
    std::vector<double> values{};
    std::set<std::string> models{};
  };

  // `metric` names the failed metric, unless whole frames failed.
  std::string format_failure(const std::string& metric) const;
  std::string get_pooling_error(const MeasureSeries& series) const;
  std::vector<const MeasureSeries*> list_poolable_series() const;
  std::string format_table(Direction direction) const;
  std::string format_notes() const;

  std::string reference_;
  std::string distorted_;
  std::vector<std::string> frames_;
  // By metric. Frames that failed under all metrics have the key "".
  std::map<std::string, std::vector<std::string>> failed_frames_;
  // The frames that have each kind of finding.
  std::map<std::string, std::vector<std::string>> finding_frames_;
  std::vector<MeasureSeries> series_;
};

}  // namespace pcqa::batch
