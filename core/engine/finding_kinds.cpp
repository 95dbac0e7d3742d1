#include "core/engine/finding_kinds.h"

#include "core/integrity/integrity_report.h"

namespace pcqa {

std::vector<std::string_view> list_finding_kinds(const MetricInfo& metric) {
  // The decoders' and the engine's findings are added to every result.
  std::vector<std::string_view> kinds{"aligned",        "colour_clamped",      "colour_range",
                                      "column_ignored", "columns_ambiguous",   "faces_ignored",
                                      "far_outliers",   "invalid_reflectance", "trailing_bytes"};
  kinds.append_range(metric.finding_kinds);
  if (metric.perceptual) {
    kinds.append_range(kPenaltyKinds);
    kinds.emplace_back("outside_training");
  }
  return kinds;
}

}  // namespace pcqa
