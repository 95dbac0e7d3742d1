#include "core/integrity/integrity_checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <utility>

#include "core/integrity/colour_errors.h"
#include "core/integrity/local_damage.h"
#include "core/integrity/neighbour_search.h"
#include "core/integrity/penalty.h"
#include "core/integrity/reflectance_errors.h"
#include "core/integrity/visibility.h"
#include "core/metrics/prepared_cloud.h"
#include "core/registration/alignment.h"
#include "core/registration/surface_icp.h"

namespace pcqa {
namespace {

using integrity::Coverage;
using integrity::format_percent;
using integrity::kGeometryPenalty;
using integrity::LocalDamage;

// A voxel is twice the step of G-PCC's lowest rate on a 10-bit cloud, or three point spacings.
constexpr double kMaxGridResolution = 64;
constexpr double kMinSpacingsPerVoxel = 3;

// Floating points cost nothing up to the first count. The second is their unit of excess.
constexpr double kFreeFloatingCount = 20;
constexpr double kFloatingCountUnit = 300;

// The predicates below only classify a violation or accept an alignment. The severity is the same.
constexpr double kMaxAlignedMismatch = 0.15;

// Whether the alignment removes most of the mismatch.
bool explains_mismatch(const Coverage& aligned, const Coverage& unaligned) {
  return aligned.get_mismatch() < std::min(unaligned.get_mismatch() / 4, kMaxAlignedMismatch);
}

// A cropped wall would fit the whole wall once enlarged, but it is not misaligned.
bool is_cropped(const Coverage& coverage) {
  return kGeometryPenalty(coverage.missing) > 0 && kGeometryPenalty(coverage.stray) == 0 &&
         coverage.median_distance < 0.2;
}

bool is_unrelated(const Coverage& coverage) {
  return coverage.missing > 0.2 && coverage.stray > 0.02 && coverage.median_distance > 0.5;
}

void add_violation(IntegrityReport& report, double severity, std::string_view kind,
                   std::string message, std::optional<FindingLocation> location = {}) {
  if (severity > 0)
    report.violations.push_back({{std::string(kind), std::move(message), location}, severity});
}

// Such as "within 40 of (251, 905, 310)", with two significant digits of the radius.
std::string format_location(const FindingLocation& location) {
  const int decimals = std::max(0, 1 - static_cast<int>(std::floor(std::log10(location.radius))));
  const auto& [x, y, z] = location.centre;
  return fmt::format("within {1:.{0}f} of ({2:.{0}f}, {3:.{0}f}, {4:.{0}f})", decimals,
                     location.radius, x, y, z);
}

}  // namespace

// The measurements of one pair that several rules read.
struct IntegrityChecker::Comparison {
  const CloudIndex& reference;
  const CloudIndex& distorted;
  const registration::VoxelGridSummary& distorted_summary;
  Coverage coverage;
  integrity::RegionErrors region_errors;
};

IntegrityChecker::IntegrityChecker(PreparedCloud& reference, const Workers& workers)
    : reference_(reference.cloud()),
      extent_(compute_robust_extent(reference_.points)),
      grid_resolution_(
          std::min(kMaxGridResolution, std::sqrt(reference_.points.size()) / kMinSpacingsPerVoxel)),
      // The offset keeps a plane through the centre off the voxel boundaries.
      reference_to_grid_(
          extent_.get_normalization().compose_with({grid_resolution_, {0.41, 0.53, 0.47}})),
      summary_(registration::summarise_cloud(reference_.points, reference_to_grid_, workers)),
      inliers_(reference.get_inlier_extent(workers)) {
  // The margin of one voxel covers the centroids' rounding errors.
  const auto to_grid_corner = [&](const Vec3f& corner, float margin) {
    return registration::to_grid_position({corner.x, corner.y, corner.z, {}}, reference_to_grid_) +
           Vec3f{margin, margin, margin};
  };
  inlier_grid_bounds_ = {to_grid_corner(inliers_.bounds.min, -1),
                         to_grid_corner(inliers_.bounds.max, 1)};
}

ScaleTranslation IntegrityChecker::get_grid_transform(const MergedCloud& distorted,
                                                      const ScaleTranslation& alignment) const {
  return registration::to_stored_transform(alignment, reference_, distorted)
      .compose_with(reference_to_grid_);
}

Coverage IntegrityChecker::compute_coverage(const MergedCloud& distorted,
                                            const ScaleTranslation& to_grid,
                                            const Workers& workers) const {
  return integrity::measure_coverage(
      summary_, inlier_grid_bounds_,
      registration::summarise_cloud(distorted.points, to_grid, workers), workers);
}

IntegrityChecker::Alignment IntegrityChecker::estimate_alignment(const MergedCloud& distorted,
                                                                 const Coverage& unaligned,
                                                                 const Workers& workers) const {
  // ICP starts from the identity, or from matching the reference's centre and size.
  const ScaleTranslation matched = compute_robust_extent(distorted.points)
                                       .get_normalization()
                                       .compose_with(extent_.get_normalization().invert())
                                       .compose_with(reference_to_grid_);
  const auto get_cost = [](const Coverage& c) { return c.get_mismatch() + c.median_distance; };
  const bool matching_helps =
      !is_cropped(unaligned) &&
      get_cost(compute_coverage(distorted, matched, workers)) < get_cost(unaligned);
  const registration::IcpResult fit =
      run_surface_icp(summary_, distorted.points,
                      matching_helps ? matched : get_grid_transform(distorted), workers);

  const ScaleTranslation from_grid = reference_to_grid_.invert();
  const ScaleTranslation rounded = registration::round_alignment(
      {fit.to_grid.compose_with(from_grid), extent_, fit.residual * from_grid.scale}, reference_,
      distorted);
  if (rounded == ScaleTranslation{}) return {rounded, unaligned};
  return {rounded, compute_coverage(distorted, get_grid_transform(distorted, rounded), workers)};
}

std::optional<IntegrityViolation> IntegrityChecker::detect_misalignment(
    const MergedCloud& distorted, const Coverage& unaligned, const Workers& workers) const {
  if (kGeometryPenalty(unaligned.missing) == 0 || is_cropped(unaligned)) return std::nullopt;
  const double severity = kGeometryPenalty(unaligned.missing) + kGeometryPenalty(unaligned.stray);
  const Alignment alignment = estimate_alignment(distorted, unaligned, workers);
  if (explains_mismatch(alignment.coverage, unaligned)) {
    return IntegrityViolation{
        {std::string(kMisaligned),
         fmt::format("the cloud is misaligned: it fits the reference once "
                     "its coordinates are {}, as --align does",
                     registration::format_alignment(alignment.between_files, extent_.size))},
        severity};
  }
  if (!is_unrelated(unaligned)) return std::nullopt;
  return IntegrityViolation{
      {std::string(kUnrelated),
       fmt::format("the clouds are unrelated, or one is rotated: {} of the reference and {} of the "
                   "distorted cloud are far from the other, and no scale or offset corrects that",
                   format_percent(unaligned.missing), format_percent(unaligned.stray))},
      severity};
}

FindingLocation IntegrityChecker::locate_in_file(const Vec3f& grid_centre,
                                                 float grid_radius) const {
  const ScaleTranslation from_grid = reference_to_grid_.invert();
  return {from_grid(grid_centre) + reference_.origin, grid_radius * from_grid.scale};
}

// Where a fraction of the cloud and a local measure describe one error, the larger severity
// applies.
void IntegrityChecker::check_geometry(const Comparison& comparison, IntegrityReport& report) const {
  const Coverage& coverage = comparison.coverage;
  const double missing_severity = kGeometryPenalty(coverage.missing);
  const LocalDamage damage = find_geometry_damage(comparison.region_errors);
  std::optional<FindingLocation> location;
  if (damage.severity > 0) location = locate_in_file(damage.centre, damage.radius);

  if (missing_severity > 0) {
    add_violation(report, std::max(missing_severity, damage.severity), kMissingRegion,
                  fmt::format("about {} of the reference's surface is missing{}",
                              format_percent(coverage.missing),
                              location ? ", most clearly " + format_location(*location) : ""),
                  location);
  } else if (location && is_hole(damage, comparison.region_errors, comparison.reference)) {
    add_violation(report, damage.severity, kMissingRegion,
                  "the reference's surface is missing " + format_location(*location), location);
  } else if (location) {
    add_violation(
        report, damage.severity, kLocalDamage,
        fmt::format("the surface is displaced by about {:.2g} {}, far more than elsewhere",
                    damage.mean_error / reference_to_grid_.scale, format_location(*location)),
        location);
  }
}

void IntegrityChecker::check_stray_points(const Comparison& comparison,
                                          IntegrityReport& report) const {
  const ScaleTranslation from_grid = reference_to_grid_.invert();
  const auto get_exact_distance = [&](const Vec3f& position) {
    Vec3d stored = from_grid(position);
    for (double& coordinate : stored)
      coordinate = std::clamp<double>(coordinate, -FLT_MAX, FLT_MAX);
    const auto [x, y, z] = vec3_cast<float>(stored);
    const Point query{x, y, z, {}};
    const auto nearest =
        integrity::find_nearest_points(comparison.reference, std::array{&query})[0];
    return std::sqrt(nearest.squared_distance) * reference_to_grid_.scale;
  };
  const registration::VoxelGridSummary& summary = comparison.distorted_summary;
  const auto [visible_count, voxel_count, bounds] = find_floating_points(
      summary_, summary, comparison.coverage,
      static_cast<double>(comparison.distorted.points().size()) / summary.sample_count,
      get_exact_distance);
  const double local_severity =
      integrity::compute_local_severity((visible_count - kFreeFloatingCount) / kFloatingCountUnit);
  const double fraction_severity = kGeometryPenalty(comparison.coverage.stray);

  std::optional<FindingLocation> location;
  if (local_severity > 0) {
    location = locate_in_file(0.5F * (bounds.min + bounds.max),
                              1 + std::sqrt(squared_length(bounds.max - bounds.min)) / 2);
  }
  const std::string amount =
      fraction_severity > 0
          ? fmt::format("about {} of the points", format_percent(comparison.coverage.stray))
          : fmt::format("at least {} points",
                        std::max(voxel_count, static_cast<std::size_t>(kFreeFloatingCount)));
  add_violation(report, std::max(fraction_severity, local_severity), kStrayPoints,
                fmt::format("{} are strays, far from the reference's surface{}", amount,
                            location ? ", " + format_location(*location) : ""),
                location);
}

void IntegrityChecker::check_colours(const Comparison& comparison, IntegrityReport& report,
                                     const Workers& workers) const {
  const auto [fraction, cause] =
      integrity::compare_colours(summary_, comparison.distorted_summary, grid_resolution_, workers);
  const double fraction_severity = integrity::kAttributePenalty(fraction);
  const LocalDamage damage = find_colour_damage(comparison.region_errors);
  std::optional<FindingLocation> location;
  if (damage.severity > 0) location = locate_in_file(damage.centre, damage.radius);

  if (fraction_severity > 0) {
    add_violation(report, std::max(fraction_severity, damage.severity), kWrongColours,
                  fmt::format("the colours are wrong on about {} of the surface{}{}{}",
                              format_percent(fraction),
                              location ? ", most clearly " + format_location(*location) : "",
                              cause.empty() ? "" : ": ", cause),
                  location);
  } else if (location) {
    add_violation(
        report, damage.severity, kWrongColours,
        fmt::format("the colours are wrong by about {:.0f} levels {}, far more than elsewhere",
                    damage.mean_error, format_location(*location)),
        location);
  }
}

IntegrityReport IntegrityChecker::check_distorted(PreparedCloud& reference,
                                                  PreparedCloud& distorted, Channels channels,
                                                  double max_loss, const Workers& workers) const {
  const MergedCloud& cloud = distorted.cloud();
  IntegrityReport report;
  report.reference_point_count = reference_.points.size();
  report.distorted_point_count = cloud.points.size();
  const registration::VoxelGridSummary summary =
      registration::summarise_cloud(cloud.points, get_grid_transform(cloud), workers);
  const Coverage coverage =
      integrity::measure_coverage(summary_, inlier_grid_bounds_, summary, workers);
  if (auto violation = detect_misalignment(cloud, coverage, workers)) {
    report.violations.push_back(*std::move(violation));
    return report;
  }

  const CloudIndex& reference_index = reference.get_index(workers);
  const CloudIndex& distorted_index = distorted.get_index(workers);
  const Comparison comparison{reference_index, distorted_index, summary, coverage,
                              integrity::RegionErrors(reference_index, inliers_, distorted_index,
                                                      reference_to_grid_, workers)};
  const bool has_colours =
      channels != Channels::kGeometryOnly && reference_.has_colour && cloud.has_colour;
  check_geometry(comparison, report);
  check_stray_points(comparison, report);
  if (has_colours) check_colours(comparison, report, workers);
  if (channels == Channels::kAll) {
    if (auto violation =
            integrity::check_reflectance(reference_, cloud, comparison.region_errors.matches()))
      report.violations.push_back(*std::move(violation));
  }
  report.visible_error = integrity::measure_visible_error(
      reference_index, inliers_, distorted_index, comparison.region_errors.matches(),
      {.geometry = channels != Channels::kColourOnly,
       .colour = has_colours,
       .has_equal_positions = distorted.shares_geometry(),
       .max_error = max_loss},
      workers);
  return report;
}

std::optional<Finding> IntegrityChecker::align(MergedCloud& distorted,
                                               const Workers& workers) const {
  const Coverage unaligned = compute_coverage(distorted, get_grid_transform(distorted), workers);
  const auto [alignment, aligned] = estimate_alignment(distorted, unaligned, workers);
  // A shift of a few voxels is no gross failure, but is still removed.
  const bool is_closer = aligned.median_distance < unaligned.median_distance &&
                         aligned.get_mismatch() <= unaligned.get_mismatch() + 0.01 &&
                         aligned.get_mismatch() < kMaxAlignedMismatch;
  const bool is_aligned = explains_mismatch(aligned, unaligned) || is_closer;
  if (is_aligned || distorted.origin != reference_.origin) {
    registration::apply_alignment(is_aligned ? alignment : ScaleTranslation{}, reference_,
                                  distorted, workers);
  }
  if (!is_aligned) return std::nullopt;
  return Finding{"aligned", fmt::format("before scoring, the cloud's coordinates were {}",
                                        registration::format_alignment(alignment, extent_.size))};
}

}  // namespace pcqa
