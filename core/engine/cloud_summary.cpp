#include "core/engine/cloud_summary.h"

#include <functional>

#include "core/cloud/deduplicate.h"
#include "core/cloud/far_outliers.h"
#include "core/engine/cloud_statistics.h"
#include "core/metrics/psnr/peak.h"

namespace pcqa {

CloudSummary summarise_cloud(ByteSource& source, const DecodeOptions& options,
                             const Workers& workers) {
  const auto [header, cloud, bounds] = decode_file(source, options, workers);
  CloudSummary summary;
  summary.header = header;
  summary.points = cloud.points.size();
  summary.dropped = cloud.dropped;
  if (summary.points == 0) return summary;
  // Adding zero turns -0 into 0. Which of the two a bound holds depends on thread scheduling.
  summary.min = bounds.min + Vec3d{};
  summary.max = bounds.max + Vec3d{};
  summary.mean_rgb = compute_mean_rgb(cloud, workers);
  summary.mean_reflectance = compute_mean_reflectance(cloud, workers);
  if (cloud.has_colour) summary.colour_range = cloud.colour_encoding.full_scale;
  summary.findings = cloud.findings;
  const InlierExtent inliers = compute_inlier_extent(
      cloud.points, compute_bounds<Point>(cloud.points, std::identity(), workers),
      all_coordinates_are_integers(cloud.points), workers);
  summary.peak =
      compute_default_peak(inliers.bounds, cloud.origin, inliers.has_integer_coordinates);
  return summary;
}

}  // namespace pcqa
