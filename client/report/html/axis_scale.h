#pragma once

#include <vector>

#include "client/report/html/chart.h"

namespace pcqa::report {

// Maps values to 0..1 along an axis, and chooses round values to label.
class AxisScale {
 public:
  // Widens the range to the next ticks.
  static AxisScale make_quality_scale(Range range);
  static AxisScale make_frame_scale(Range range);
  // Logarithmic. The range must be positive.
  static AxisScale make_rate_scale(Range range);

  double normalize(double value) const;
  const std::vector<double>& ticks() const { return ticks_; }

 private:
  AxisScale(Range range, bool is_logarithmic) : range_(range), is_logarithmic_(is_logarithmic) {}
  void add_ticks_every(double step);

  Range range_;
  bool is_logarithmic_;
  std::vector<double> ticks_;
};

}  // namespace pcqa::report
