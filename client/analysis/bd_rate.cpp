#include "client/analysis/bd_rate.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <vector>

namespace pcqa::analysis {
namespace {

// A shape-preserving cubic interpolant of a strictly increasing function.
class Pchip {
 public:
  struct Knot {
    double x, y;
  };

  explicit Pchip(std::vector<Knot> knots) : knots_(std::move(knots)) {}

  double min_x() const { return knots_.front().x; }
  double max_x() const { return knots_.back().x; }

  // Requires min_x() <= x <= max_x().
  double evaluate_at(double x) const {
    std::size_t segment = 0;
    while (knots_[segment + 1].x < x) ++segment;
    const Cubic cubic = get_cubic(segment);
    const double offset = x - knots_[segment].x;
    return cubic.c0 + offset * (cubic.c1 + offset * (cubic.c2 + offset * cubic.c3));
  }

  double compute_mean(double low, double high) const {
    double area = 0;
    for (std::size_t i = 0; i + 1 < knots_.size(); ++i) {
      const Cubic cubic = get_cubic(i);
      const auto integrate_to = [&](double limit) {
        const double x = std::clamp(limit - knots_[i].x, 0.0, get_width(i));
        return x * (cubic.c0 + x * (cubic.c1 / 2 + x * (cubic.c2 / 3 + x * cubic.c3 / 4)));
      };
      area += integrate_to(high) - integrate_to(low);
    }
    return area / (high - low);
  }

 private:
  // The coefficients of one segment, as a polynomial in the distance from its first knot.
  struct Cubic {
    double c0, c1, c2, c3;
  };

  double get_width(std::size_t segment) const { return knots_[segment + 1].x - knots_[segment].x; }
  double get_secant(std::size_t segment) const {
    return (knots_[segment + 1].y - knots_[segment].y) / get_width(segment);
  }

  // A three-point estimate, clamped so that the curve does not decrease.
  double estimate_end_slope(std::size_t outer, std::size_t inner) const {
    const double weight = get_width(outer) / (get_width(outer) + get_width(inner));
    return std::max(0.0, get_secant(outer) + weight * (get_secant(outer) - get_secant(inner)));
  }

  double estimate_slope(std::size_t knot) const {
    if (knots_.size() == 2) return get_secant(0);
    if (knot == 0) return estimate_end_slope(0, 1);
    if (knot + 1 == knots_.size()) return estimate_end_slope(knot - 1, knot - 2);
    // Fritsch and Butland's weighted harmonic mean.
    const double left_weight = get_width(knot - 1) + 2 * get_width(knot);
    const double right_weight = 2 * get_width(knot - 1) + get_width(knot);
    return (left_weight + right_weight) /
           (left_weight / get_secant(knot - 1) + right_weight / get_secant(knot));
  }

  Cubic get_cubic(std::size_t segment) const {
    const double width = get_width(segment), secant = get_secant(segment);
    const double start = estimate_slope(segment), end = estimate_slope(segment + 1);
    return {knots_[segment].y, start, (3 * secant - 2 * start - end) / width,
            (start + end - 2 * secant) / (width * width)};
  }

  std::vector<Knot> knots_;
};

// The factor that makes a quality value increase as it improves.
double get_sign(Direction direction) { return direction == Direction::kLowerIsBetter ? -1 : 1; }

// Knots with the signed quality as x, and the logarithm of the rate as y.
std::vector<Pchip::Knot> make_knots(std::span<const RatePoint> curve, Direction direction) {
  std::vector<Pchip::Knot> knots;
  for (const RatePoint& point : curve) {
    knots.push_back({get_sign(direction) * point.quality, std::log(point.rate)});
    if (!std::isfinite(knots.back().x) || !std::isfinite(knots.back().y)) {
      throw std::invalid_argument("each rate must be positive and finite, and each quality finite");
    }
  }
  if (curve.size() < 2 || !is_monotonic(curve, direction)) {
    throw std::invalid_argument(
        "a curve needs two or more points, with increasing rates and improving quality");
  }
  return knots;
}

std::optional<BdDelta> compute_mean_difference(const Pchip& anchor, const Pchip& tested) {
  const double low = std::max(anchor.min_x(), tested.min_x());
  const double high = std::min(anchor.max_x(), tested.max_x());
  if (low >= high) return std::nullopt;
  const double joint_range =
      std::max(anchor.max_x(), tested.max_x()) - std::min(anchor.min_x(), tested.min_x());
  return BdDelta{tested.compute_mean(low, high) - anchor.compute_mean(low, high),
                 (high - low) / joint_range};
}

}  // namespace

bool is_monotonic(std::span<const RatePoint> curve, Direction direction) {
  const auto is_violation = [&](RatePoint a, RatePoint b) {
    return b.rate <= a.rate || get_sign(direction) * (b.quality - a.quality) <= 0;
  };
  return std::ranges::adjacent_find(curve, is_violation) == curve.end();
}

std::optional<BdDelta> compute_bd_rate(std::span<const RatePoint> anchor,
                                       std::span<const RatePoint> tested, Direction direction) {
  auto delta = compute_mean_difference(Pchip(make_knots(anchor, direction)),
                                       Pchip(make_knots(tested, direction)));
  if (delta) delta->value = 100 * std::expm1(delta->value);
  return delta;
}

std::optional<BdDelta> compute_bd_quality(std::span<const RatePoint> anchor,
                                          std::span<const RatePoint> tested, Direction direction) {
  const auto make_inverse = [&](std::span<const RatePoint> curve) {
    std::vector<Pchip::Knot> knots = make_knots(curve, direction);
    for (Pchip::Knot& knot : knots) std::swap(knot.x, knot.y);
    return Pchip(std::move(knots));
  };
  auto delta = compute_mean_difference(make_inverse(anchor), make_inverse(tested));
  if (delta) delta->value *= get_sign(direction);
  return delta;
}

std::optional<double> interpolate_rate(std::span<const RatePoint> curve, double quality,
                                       Direction direction) {
  const Pchip log_rate(make_knots(curve, direction));
  const double x = get_sign(direction) * quality;
  if (!(x >= log_rate.min_x() && x <= log_rate.max_x())) return std::nullopt;
  return std::exp(log_rate.evaluate_at(x));
}

}  // namespace pcqa::analysis
