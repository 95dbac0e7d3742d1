#include "core/integrity/local_damage.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include "core/integrity/colour_trend.h"
#include "core/integrity/neighbour_search.h"
#include "core/integrity/weighted_median.h"

namespace pcqa::integrity {
namespace {

// The fewest matches for a region to be a candidate, and for its refined measurement to count.
constexpr float kMinCandidateMatches = 4;
constexpr float kMinRefinedMatches = 16;
constexpr std::size_t kMaxCandidateCount = 8;
// A region's mean is reduced by this many standard errors, so that impulse noise does not count.
constexpr double kConfidenceErrors = 2;
// A region stands out beyond this multiple of the error that the rest of the cloud predicts for it.
constexpr double kStandOutFactor = 3;
// A region's colour error is explained up to this multiple of ColourTrend's prediction.
constexpr double kTrendFactor = 1.5;
// The largest radius that a finding states, in voxels.
constexpr float kMaxDamageRadius = 8;

// A region's error counts above these minima, and its excess is measured in these units.
constexpr double kMinVisibleSpacings = 0.7;
constexpr double kMinVisibleDistance = 0.05;  // In voxels: 0.8 units of a 10-bit cloud.
constexpr double kDistanceUnit = 0.15;
constexpr double kMinVisibleLevels = 4;
constexpr double kLevelUnit = 8;

// One attribute's error in one region.
struct RegionSample {
  const Region* region;
  RunningMoments error;
  // The reference's point spacing or colour contrast there. Codecs' errors tend to grow with it.
  double variation = 1;
  double explained_error = 0;  // The error that has another cause, and so does not stand out.
  double visible_error = 0;
};

RegionSample get_geometry_sample(const Region& region) {
  return {&region, region.distance, region.spacing, 0,
          std::max(kMinVisibleSpacings * region.spacing, kMinVisibleDistance)};
}

RegionSample get_colour_sample(const Region& region) {
  if (region.colour_error.count == 0) return {&region, {}};
  double variance = 1;  // Keeps the contrast of a flat colour above 0.
  for (const RunningMoments& channel : region.reference_ycbcr) variance += channel.get_variance();
  const double contrast = std::sqrt(variance);
  // Where points move by half their spacing, a match is a neighbour, whose colour differs anyway.
  const double displacement = std::min(1.0, 2 * region.distance.get_mean() / region.spacing);
  return {&region, region.colour_error, contrast, displacement * contrast, kMinVisibleLevels};
}

// The error above which each region stands out. A uniform distortion gives errors that are constant
// or proportional to the variation, so a region must exceed both predictions.
class ErrorBaseline {
 public:
  explicit ErrorBaseline(std::span<const RegionSample> samples) {
    constexpr std::size_t kMaxBaselineRegions = 512;
    std::vector<WeightedValue> absolute;
    std::vector<WeightedValue> relative;
    for (std::size_t i = 0; i < samples.size(); i += 1 + samples.size() / kMaxBaselineRegions) {
      const RegionSample& sample = samples[i];
      absolute.push_back({sample.error.get_mean(), 1});
      relative.push_back({sample.error.get_mean() / sample.variation, sample.variation});
    }
    absolute_ = compute_weighted_median(std::move(absolute));
    relative_ = compute_weighted_median(std::move(relative));
  }

  double get_excess(const RegionSample& sample) const {
    const double predicted = std::max(absolute_, relative_ * sample.variation);
    return sample.error.get_mean() - std::max(kStandOutFactor * predicted, sample.explained_error) -
           sample.visible_error;
  }

 private:
  double absolute_;
  double relative_;
};

// The centre and radius of the candidates near `worst` that have a large part of its excess.
void locate_damage(const RegionSample& worst, std::span<const RegionSample> candidates,
                   const ErrorBaseline& baseline, LocalDamage& damage) {
  Aabbf box;
  for (const RegionSample& candidate : candidates) {
    const Vec3f& position = candidate.region->centre->position;
    const float squared = squared_length(position - worst.region->centre->position);
    if (squared < kMaxDamageRadius * kMaxDamageRadius &&
        baseline.get_excess(candidate) >= baseline.get_excess(worst) / 2)
      box.extend(position);
  }
  damage.centre = 0.5F * (box.min + box.max);
  damage.radius = std::max(Region::kSide, std::sqrt(squared_length(box.max - box.min))) / 2;
}

// The sparse sample selects candidates, and a dense one then measures the worst of them.
// `explain_error` may raise a sample's `explained_error`. It is called only where that matters.
template <typename GetSample, typename ExplainError>
LocalDamage find_worst_region(const RegionErrors& errors, const GetSample& get_sample,
                              const ExplainError& explain_error, double unit) {
  std::vector<RegionSample> samples;
  samples.reserve(errors.regions().size());
  for (const Region& region : errors.regions()) {
    const RegionSample sample = get_sample(region);
    if (sample.error.count >= kMinCandidateMatches) samples.push_back(sample);
  }
  const auto is_visible = [](const RegionSample& sample) {
    return sample.error.get_mean() - sample.explained_error > sample.visible_error;
  };
  if (std::ranges::none_of(samples, is_visible)) return {};
  const ErrorBaseline baseline(samples);
  const auto has_no_excess = [&](const RegionSample& sample) {
    return baseline.get_excess(sample) <= 0;
  };
  std::erase_if(samples, has_no_excess);
  std::ranges::for_each(samples, explain_error);
  std::erase_if(samples, has_no_excess);
  std::ranges::stable_sort(samples, std::greater(), [&](const RegionSample& sample) {
    return baseline.get_excess(sample) - sample.error.get_standard_error();
  });

  LocalDamage damage;
  for (const RegionSample& candidate : samples | std::views::take(kMaxCandidateCount)) {
    const Region region = errors.refine_region(*candidate.region);
    RegionSample refined = get_sample(region);
    if (refined.error.count < kMinRefinedMatches) continue;
    explain_error(refined);
    const double excess =
        baseline.get_excess(refined) - kConfidenceErrors * refined.error.get_standard_error();
    const double severity = compute_local_severity(excess / unit);
    if (severity <= damage.severity) continue;
    damage = {severity, refined.error.get_mean()};
    locate_damage(candidate, samples, baseline, damage);
  }
  return damage;
}

}  // namespace

double compute_local_severity(double excess) {
  return -kMaxLocalSeverity * std::expm1(-std::max(excess, 0.0));
}

LocalDamage find_geometry_damage(const RegionErrors& errors) {
  return find_worst_region(errors, get_geometry_sample, [](RegionSample&) {}, kDistanceUnit);
}

LocalDamage find_colour_damage(const RegionErrors& errors) {
  std::optional<ColourTrend> trend;
  const auto explain_by_trend = [&](RegionSample& sample) {
    if (!trend) trend.emplace(errors.regions());
    sample.explained_error =
        std::max(sample.explained_error, kTrendFactor * trend->predict_error(*sample.region));
  };
  return find_worst_region(errors, get_colour_sample, explain_by_trend, kLevelUnit);
}

bool is_hole(const LocalDamage& damage, const RegionErrors& errors, const CloudIndex& reference) {
  // Displaced or quantised points are about half as far from the reference as it is from them.
  constexpr double kMaxDistanceRatio = 0.25;
  double forward = 0;
  std::vector<const Point*> matched_points;
  for (const PointMatch& match : errors.matches()) {
    if (squared_length(match.position - damage.centre) > damage.radius * damage.radius) continue;
    forward += std::sqrt(precise_squared_distance(*match.reference, *match.distorted));
    matched_points.push_back(match.distorted);
  }
  double backward = 0;
  for (const Neighbour& nearest : find_nearest_points(reference, matched_points))
    backward += std::sqrt(nearest.squared_distance);
  return backward < kMaxDistanceRatio * forward;
}

}  // namespace pcqa::integrity
