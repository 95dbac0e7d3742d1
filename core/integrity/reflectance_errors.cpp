#include "core/integrity/reflectance_errors.h"

#include <fmt/format.h>

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "core/integrity/penalty.h"
#include "core/integrity/ramp.h"

namespace pcqa::integrity {
namespace {

// Consecutive matches are close together, so their mean is a low-pass filter.
constexpr Eigen::Index kMatchesPerGroup = 32;
// A group's mean may differ by this fraction of the reference's RMS reflectance.
constexpr double kReflectanceTolerance = 0.3;
// A standard deviation below this fraction of the reference's counts as a constant.
constexpr double kMinDeviationRatio = 0.05;

Eigen::ArrayXd gather_reflectance(const Cloud& cloud, std::span<const PointMatch> matches,
                                  const Point* PointMatch::* side) {
  Eigen::ArrayXd values(matches.size());
  for (Eigen::Index i = 0; i < values.size(); ++i) {
    const float value = cloud.reflectance[matches[i].*side - cloud.points.data()];
    values[i] = std::isfinite(value) ? value : 0;
  }
  return values;
}

double compute_deviation(const Eigen::ArrayXd& values) {
  return std::sqrt((values - values.mean()).square().mean());
}

double compute_wrong_fraction(const Eigen::ArrayXd& expected, const Eigen::ArrayXd& actual) {
  const double tolerance = kReflectanceTolerance * std::sqrt(expected.square().mean());
  double wrong_count = 0;
  for (Eigen::Index begin = 0; begin < expected.size(); begin += kMatchesPerGroup) {
    const Eigen::Index count = std::min(kMatchesPerGroup, expected.size() - begin);
    const double difference = (expected - actual).segment(begin, count).mean();
    wrong_count += static_cast<double>(count) * ramp(std::abs(difference), tolerance);
  }
  return wrong_count / static_cast<double>(expected.size());
}

std::optional<IntegrityViolation> make_reflectance_violation(double severity, std::string message) {
  if (severity <= 0) return std::nullopt;
  return IntegrityViolation{{std::string(kWrongReflectance), std::move(message)}, severity};
}

}  // namespace

std::optional<IntegrityViolation> check_reflectance(const Cloud& reference, const Cloud& distorted,
                                                    std::span<const PointMatch> matches) {
  if (reference.reflectance.empty()) return std::nullopt;
  const Eigen::ArrayXd expected = gather_reflectance(reference, matches, &PointMatch::reference);
  if (expected.minCoeff() == expected.maxCoeff()) return std::nullopt;

  if (distorted.reflectance.empty()) {
    // A viewer sees the colour, if there is one, and codecs often carry one attribute only.
    constexpr double kSeverityBesideColour = 0.2;
    return make_reflectance_violation(
        distorted.has_colour ? kSeverityBesideColour : kAttributePenalty(1),
        "the reference has reflectance, but the distorted cloud has none; --geometry-only ignores "
        "it");
  }
  Eigen::ArrayXd actual = gather_reflectance(distorted, matches, &PointMatch::distorted);
  // One file holds fractions and the other integers, whose full scale neither states.
  if (reference.reflectance_peak != distorted.reflectance_peak && actual.mean() > 0)
    actual *= expected.mean() / actual.mean();

  const double wrong_fraction = compute_wrong_fraction(expected, actual);
  const double flatness =
      1 - ramp(compute_deviation(actual), kMinDeviationRatio * compute_deviation(expected));
  return make_reflectance_violation(
      kAttributePenalty(std::max(wrong_fraction, flatness)),
      flatness >= wrong_fraction
          ? "the distorted cloud's reflectance is almost constant, but the reference's varies"
          : fmt::format("the reflectance is wrong on about {} of the points",
                        format_percent(wrong_fraction)));
}

}  // namespace pcqa::integrity
