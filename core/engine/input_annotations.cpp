#include "core/engine/input_annotations.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/engine/metric_result.h"

namespace pcqa {
namespace {

// Whether `cloud` took a range of 0 to 255 from its reference, and has no value above 1.
bool may_have_unit_colours(const Cloud& cloud) {
  const ColourEncoding& encoding = cloud.colour_encoding;
  return cloud.has_colour && encoding.is_floating_point && encoding.full_scale == 255 &&
         std::ranges::all_of(cloud.points, [](const Point& point) {
           return (point.colour.r | point.colour.g | point.colour.b) <= 1;
         });
}

void annotate_with_cloud(MetricResult& result, const Cloud& cloud, std::string_view role,
                         Channels channels) {
  for (const Finding& finding : cloud.findings) {
    result.findings.push_back({finding.kind, fmt::format("{}: {}", role, finding.message)});
  }
  if (channels != Channels::kGeometryOnly && cloud.colour_encoding.full_scale != 255) {
    result.parameters[fmt::format("{}_colour_range", role)] =
        fmt::to_string(cloud.colour_encoding.full_scale);
  }
  if (result.score && !cloud.no_score_reason.empty()) withhold_score(result, cloud.no_score_reason);
}

}  // namespace

void annotate_with_inputs(MetricResult& result, const Cloud& reference, const Cloud& distorted,
                          Channels channels) {
  annotate_with_cloud(result, reference, "reference", channels);
  annotate_with_cloud(result, distorted, "distorted", channels);
  if (channels != Channels::kGeometryOnly && may_have_unit_colours(distorted)) {
    result.findings.push_back(
        {"colour_range",
         "the distorted cloud's float colours were read in the reference's range of 0 to 255, but "
         "none exceeds 1; if they run from 0 to 1, multiply them by 255"});
  }
}

}  // namespace pcqa
