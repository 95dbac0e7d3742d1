#include "core/integrity/integrity_report.h"

#include <algorithm>
#include <cmath>

#include "core/model/evaluation.h"

namespace pcqa {
namespace {

double sum_severities(const IntegrityReport& report) {
  double total = 0;
  for (const IntegrityViolation& violation : report.violations) total += violation.severity;
  return total;
}

double apply_visibility_bound(const IntegrityReport& report, double model_score) {
  return std::max(model_score, kBestScore - report.visible_error);
}

}  // namespace

double IntegrityReport::apply_penalty(double score) const {
  return score + (score - kWorstScore) * std::expm1(-sum_severities(*this));
}

double IntegrityReport::apply_rules(double model_score) const {
  return apply_penalty(apply_visibility_bound(*this, model_score));
}

std::vector<Adjustment> IntegrityReport::get_adjustments(double model_score) const {
  std::vector<Adjustment> adjustments;
  const double score = apply_visibility_bound(*this, model_score);
  if (score > model_score) adjustments.push_back({"visibility", score - model_score});
  for (const IntegrityViolation& violation : violations) {
    const double fraction = violation.severity / sum_severities(*this);
    adjustments.push_back({violation.finding.kind, fraction * (apply_penalty(score) - score)});
  }
  return adjustments;
}

}  // namespace pcqa
