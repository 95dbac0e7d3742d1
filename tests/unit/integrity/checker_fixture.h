#pragma once

#include <gmock/gmock.h>

#include <string>

#include "core/integrity/integrity_checker.h"
#include "core/io/decode.h"
#include "core/io/sources.h"
#include "core/metrics/prepared_cloud.h"
#include "tests/unit/support/data.h"

namespace pcqa::test {

// A reference and its checker.
class CheckerFixture {
 public:
  explicit CheckerFixture(const Cloud& reference, const Workers& pool = get_workers())
      : pool_(pool),
        reference_(merge_duplicates(reference, pool), SearchBackend::kSimd),
        checker_(reference_, pool) {}

  IntegrityReport check_cloud(Cloud distorted, Channels channels = Channels::kAll,
                              double max_loss = 4) const {
    PreparedCloud prepared(merge_duplicates(std::move(distorted), pool_), reference_, pool_);
    return checker_.check_distorted(reference_, prepared, channels, max_loss, pool_);
  }

  // "kind: message" of each violation, on a line each.
  std::string format_findings(Cloud distorted, Channels channels = Channels::kAll) const {
    std::string lines;
    for (const IntegrityViolation& violation :
         check_cloud(std::move(distorted), channels).violations) {
      lines += violation.finding.kind + ": " + violation.finding.message + "\n";
    }
    return lines;
  }

  // The score after the penalty, if the model gives 5.
  double compute_max_score(Cloud distorted) const {
    return check_cloud(std::move(distorted)).apply_penalty(5);
  }

  void expect_violation(Cloud distorted, const std::string& pattern, double max_score) const {
    EXPECT_THAT(format_findings(distorted), testing::MatchesRegex(pattern + "[^\n]*\n"));
    EXPECT_LE(compute_max_score(std::move(distorted)), max_score) << pattern;
  }

  float get_size() const {
    return static_cast<float>(compute_robust_extent(reference_.cloud().points).size);
  }

 private:
  const Workers& pool_;
  mutable PreparedCloud reference_;
  IntegrityChecker checker_;
};

inline Cloud concatenate_clouds(Cloud first, const Cloud& second) {
  first.points.insert(first.points.end(), second.points.begin(), second.points.end());
  return first;
}

inline Cloud load_cloud(const std::filesystem::path& path) {
  FileSource source(path);
  return decode_cloud(source, {}, get_workers());
}

}  // namespace pcqa::test
