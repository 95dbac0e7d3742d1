#include "core/metrics/pcqm/colour_tables.h"

#include <cmath>

namespace pcqa::pcqm {

const ColourTables& ColourTables::get_instance() {
  static const ColourTables tables;
  return tables;
}

ColourTables::ColourTables() {
  for (std::size_t level = 0; level < linear_.size(); ++level) {
    const double v = static_cast<double>(level) / 255;
    linear_[level] =
        static_cast<float>(v > 0.0404482362771076 ? std::pow((v + 0.055) / 1.055, 2.4) : v / 12.92);
  }
  // The integral of the reciprocal of CIEDE2000's lightness weight, by Simpson's rule.
  const auto compute_integrand = [](double step) {
    const double squared = std::pow(step / kStepsPerUnit - 50, 2);
    return 1 / (1 + 0.015 * squared / std::sqrt(20 + squared));
  };
  double integral = 0;
  for (int step = 0; step <= kStepCount; ++step) {
    lightness_[step] = static_cast<float>(integral);
    integral += (compute_integrand(step) + 4 * compute_integrand(step + 0.5) +
                 compute_integrand(step + 1)) /
                (6 * kStepsPerUnit);
  }
}

}  // namespace pcqa::pcqm
