#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

namespace pcqa::report {

struct SeriesStyle {
  std::string colour;
  std::size_t marker_index = 0;
};

// Differs in colour or marker for the first 40 codecs.
SeriesStyle get_codec_style(std::size_t codec);
// From light to dark, for the `count` rate points of one codec.
SeriesStyle get_rate_style(std::size_t rank, std::size_t count);

struct ChartPoint {
  double x = 0;
  double y = 0;         // A value that is not finite leaves a gap.
  std::string tooltip;  // Only points with a tooltip get a marker.
  bool is_highlighted = false;
};

struct Series {
  std::string name;
  SeriesStyle style;
  std::vector<ChartPoint> points{};  // Sorted by x.
  std::optional<double> target_x{};  // Where the series crosses the chart's target.
};

struct Range {
  double low = 0;
  double high = 0;

  bool is_empty() const { return low > high; }
};

struct Chart {
  std::string title;
  std::string x_title;
  // Rates get a logarithmic axis. Frames get integer ticks and a wider chart.
  enum class Axis { kRate, kFrame } x_axis = Axis::kRate;
  Range y_range;
  std::vector<Series> series;
  std::optional<double> target_y{};  // Drawn as a horizontal line. It must lie within `y_range`.
  std::vector<Series> legend{};      // Only the names and styles are used.
};

// A figure with inline SVG. A series with more points than pixels keeps each pixel's extremes.
std::string render_chart(const Chart& chart);

// The range of the finite y values.
Range compute_y_range(const std::vector<Series>& series);

std::string render_legend(const std::vector<Series>& series);

// A short sample of a series' line and marker.
std::string render_swatch(const SeriesStyle& style);

}  // namespace pcqa::report
