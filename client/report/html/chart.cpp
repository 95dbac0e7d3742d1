#include "client/report/html/chart.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "client/report/html/axis_scale.h"
#include "client/report/html/components.h"

namespace pcqa::report {
namespace {

// In SVG user units, which are about one pixel. chart.mustache places the labels to match.
constexpr double kLeft = 46;
constexpr double kRightMargin = 16;
constexpr double kTop = 10;
constexpr double kBottom = 190;

// A circle, a square, a diamond, and triangles up and down, as paths around the current point.
constexpr std::array kMarkers = {"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z",
                                 "m0-5l5 5-5 5-5-5z", "m0-5l5 8.5h-10z", "m0 5l5-8.5h-10z"};

std::string format_coordinate(double value) { return fmt::format("{:.1f}", value); }

Range compute_range(const std::vector<Series>& all_series, double ChartPoint::* coordinate) {
  Range range{INFINITY, -INFINITY};
  for (const Series& series : all_series) {
    for (const ChartPoint& point : series.points) {
      if (!std::isfinite(point.*coordinate)) continue;
      range = {std::min(range.low, point.*coordinate), std::max(range.high, point.*coordinate)};
    }
  }
  return range;
}

// Maps a chart's values to SVG coordinates.
class ChartLayout {
 public:
  explicit ChartLayout(const Chart& chart)
      : chart_(chart),
        width_(chart.x_axis == Chart::Axis::kRate ? 360 : 550),
        x_scale_((chart.x_axis == Chart::Axis::kRate
                      ? AxisScale::make_rate_scale
                      : AxisScale::make_frame_scale)(compute_range(chart.series, &ChartPoint::x))),
        y_scale_(AxisScale::make_quality_scale(chart.y_range)) {}

  std::string render_html() const {
    TemplateList x_ticks, y_ticks;
    for (const double tick : x_scale_.ticks()) {
      x_ticks.emplace_back(TemplateObject{{"x", format_coordinate(map_x(tick))},
                                          {"label", fmt::format("{:.10g}", tick)}});
    }
    for (const double tick : y_scale_.ticks()) {
      y_ticks.emplace_back(TemplateObject{{"y", format_coordinate(map_y(tick))},
                                          {"label", fmt::format("{:g}", tick)}});
    }
    std::string series_html;
    for (const Series& series : chart_.series) series_html += render_series(series);
    TemplateList target_y;
    if (chart_.target_y) target_y.emplace_back(format_coordinate(map_y(*chart_.target_y)));
    return render_template(
        "chart",
        TemplateObject{{"title", chart_.title},
                       {"x_title", chart_.x_title},
                       {"width", format_coordinate(width_)},
                       {"right", format_coordinate(width_ - kRightMargin)},
                       {"centre", format_coordinate((kLeft + width_ - kRightMargin) / 2)},
                       {"x_ticks", std::move(x_ticks)},
                       {"y_ticks", std::move(y_ticks)},
                       {"series_html", std::move(series_html)},
                       {"target_y", std::move(target_y)},
                       {"legend_html", chart_.legend.empty() ? "" : render_legend(chart_.legend)}});
  }

 private:
  double map_x(double value) const {
    return kLeft + x_scale_.normalize(value) * (width_ - kLeft - kRightMargin);
  }
  double map_y(double value) const {
    return kBottom - y_scale_.normalize(value) * (kBottom - kTop);
  }
  std::string format_position(const ChartPoint& point) const {
    return fmt::format("{:.1f} {:.1f}", map_x(point.x), map_y(point.y));
  }

  // Keeps the lowest and highest point of each column of pixels, and the gaps.
  std::vector<const ChartPoint*> decimate_points(const std::vector<ChartPoint>& points) const {
    std::vector<const ChartPoint*> kept;
    for (auto first = points.begin(); first != points.end();) {
      const double next_column = map_x(first->x) + 1;
      const auto end = std::find_if(first + 1, points.end(), [&](const ChartPoint& point) {
        return map_x(point.x) >= next_column || std::isfinite(point.y) != std::isfinite(first->y);
      });
      const auto [low, high] = std::minmax_element(
          first, end, [](const ChartPoint& a, const ChartPoint& b) { return a.y < b.y; });
      kept.push_back(&*std::min(low, high));
      if (low != high) kept.push_back(&*std::max(low, high));
      first = end;
    }
    return kept;
  }

  std::string render_series(const Series& series) const {
    std::string path;
    TemplateList markers;
    bool is_drawing = false;
    for (const ChartPoint* point : decimate_points(series.points)) {
      const bool was_drawing = std::exchange(is_drawing, std::isfinite(point->y));
      if (!is_drawing) continue;
      const std::string position = format_position(*point);
      // "h0" leaves a dot where a point stands alone between gaps.
      path += was_drawing ? "L" + position : "M" + position + "h0";
      if (point->tooltip.empty()) continue;
      markers.emplace_back(TemplateObject{{"position", position}, {"tooltip", point->tooltip}});
    }
    TemplateList rings, crossing;
    for (const ChartPoint& point : series.points) {
      if (point.is_highlighted && std::isfinite(point.y))
        rings.emplace_back(format_position(point));
    }
    if (series.target_x)
      crossing.emplace_back(format_position({*series.target_x, *chart_.target_y, ""}));
    return render_template("series", TemplateObject{{"name", series.name},
                                                    {"colour", series.style.colour},
                                                    {"shape", kMarkers[series.style.marker_index]},
                                                    {"path", std::move(path)},
                                                    {"rings", std::move(rings)},
                                                    {"crossing", std::move(crossing)},
                                                    {"markers", std::move(markers)}});
  }

  const Chart& chart_;
  double width_;
  AxisScale x_scale_;
  AxisScale y_scale_;
};

}  // namespace

SeriesStyle get_codec_style(std::size_t codec) {
  static constexpr std::array kColours = {"#3b6fe0", "#e8791a", "#12a07a", "#c94f9b",
                                          "#7f5be0", "#b39200", "#1aa3c9", "#7a8699"};
  return {kColours[codec % kColours.size()], codec % kMarkers.size()};
}

SeriesStyle get_rate_style(std::size_t rank, std::size_t count) {
  const double fraction = count > 1 ? static_cast<double>(rank) / (count - 1) : 1;
  return {fmt::format("hsl({:.0f} 68% {:.0f}%)", 28 + 240 * fraction,
                      50 - 14 * std::sin(3 * fraction))};
}

std::string render_chart(const Chart& chart) { return ChartLayout(chart).render_html(); }

Range compute_y_range(const std::vector<Series>& series) {
  return compute_range(series, &ChartPoint::y);
}

std::string render_legend(const std::vector<Series>& series) {
  TemplateList items;
  for (const Series& item : series) {
    items.emplace_back(
        TemplateObject{{"swatch_html", render_swatch(item.style)}, {"name", item.name}});
  }
  return render_template("legend", TemplateObject{{"items", std::move(items)}});
}

std::string render_swatch(const SeriesStyle& style) {
  return render_template(
      "swatch", TemplateObject{{"colour", style.colour}, {"shape", kMarkers[style.marker_index]}});
}

}  // namespace pcqa::report
