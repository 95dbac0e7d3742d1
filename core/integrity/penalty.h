#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <string>

namespace pcqa::integrity {

// Maps a fraction of the cloud to a severity.
struct Penalty {
  double free_fraction;
  double rate;

  double operator()(double fraction) const {
    return rate * std::max(0.0, fraction - free_fraction);
  }
};

// With 7.5% missing, a cloud keeps a third of its score above 1; with all colours wrong, a tenth.
inline constexpr Penalty kGeometryPenalty{0.002, 15};
inline constexpr Penalty kAttributePenalty{0.02, 2.4};

inline std::string format_percent(double fraction) {
  return fmt::format("{:.{}f}%", 100 * fraction, fraction < 0.01 ? 1 : 0);
}

}  // namespace pcqa::integrity
