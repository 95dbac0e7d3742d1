#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/report/html/chart.h"
#include "client/report/html/components.h"
#include "client/report/html/sections.h"
#include "client/report/number_format.h"

namespace pcqa::report {
namespace {

// Further contents start collapsed.
constexpr std::size_t kMaxOpenContentCount = 3;

std::string format_chart_title(const Measure& measure) {
  std::string title = measure.label + (measure.is_score ? " score" : "");
  if (!measure.unit.empty()) title += ", " + measure.unit;
  return measure.is_lower_better() ? title + " (lower is better)" : title;
}

Series collect_rate_series(const Results& results, const Content& content, std::size_t codec,
                           const Measure& measure, const Encode* highlighted_encode) {
  Series series{results.codecs[codec], get_codec_style(codec)};
  for (const Encode& encode : content.encodes.at(codec)) {
    const double rate = content.get_rate(encode, measure.rate_basis);
    const double quality = encode.get_mean(measure);
    if (!(rate > 0) || std::isnan(quality)) continue;
    series.points.push_back(
        {rate, quality,
         fmt::format("{}, {}: {} at {}", series.name, encode.get_name(),
                     format_quality(quality, measure), format_rate(rate, content)),
         &encode == highlighted_encode});
  }
  std::ranges::sort(series.points, {}, &ChartPoint::x);
  return series;
}

// Such as "gpcc: target at 0.43 bpp (11.1 Mbit/s)".
std::string describe_target_row(const Results& results, const Content& content,
                                const TargetRow& row) {
  const std::string& codec = results.codecs[row.codec];
  if (!row.is_reached) return codec + ": target not reached";
  const auto describe_rate = [&](double rate) {
    const double bit_rate = convert_to_megabits_per_second(rate, content, *row.encode);
    return format_rate(rate, content) +
           (std::isnan(bit_rate) ? "" : " (" + format_megabits_per_second(bit_rate) + ")");
  };
  if (!std::isnan(row.interpolated_rate)) {
    return fmt::format("{}: target at {}", codec, describe_rate(row.interpolated_rate));
  }
  return fmt::format("{}: target passed at {}", codec,
                     describe_rate(content.get_rate(*row.encode)));
}

Chart make_rate_chart(const Report& report, const Content& content, const Measure& measure) {
  const Results& results = report.results;
  const std::string bits = measure.rate_basis == kTotalBits
                               ? "bits"
                               : fmt::format("{} bits", kRateBasisNames[measure.rate_basis]);
  Chart chart{format_chart_title(measure),
              content.is_rate_per_point ? bits + " per reference point" : bits,
              Chart::Axis::kRate,
              {},
              {}};
  if (!report.target || report.target->measure != &measure) {
    for (const auto& [codec, encodes] : content.encodes) {
      chart.series.push_back(collect_rate_series(results, content, codec, measure, nullptr));
    }
    chart.y_range = compute_y_range(chart.series);
    return chart;
  }

  for (const TargetRow& row : report.target->rows[&content - results.contents.data()]) {
    Series& series = chart.series.emplace_back(collect_rate_series(
        results, content, row.codec, measure, row.is_reached ? row.encode : nullptr));
    // The target's rates are total ones.
    if (measure.rate_basis == kTotalBits && !std::isnan(row.interpolated_rate)) {
      series.target_x = row.interpolated_rate;
    }
    chart.legend.push_back({describe_target_row(results, content, row), series.style});
  }
  const double target = report.target->quality;
  chart.target_y = target;
  chart.y_range = compute_y_range(chart.series);
  if (!chart.y_range.is_empty()) {
    chart.y_range = {std::min(chart.y_range.low, target), std::max(chart.y_range.high, target)};
  }
  return chart;
}

std::string render_encodes_table(const Results& results,
                                 const std::vector<const Content*>& contents) {
  std::vector<std::string> headings = {"Frames", "Rate"};
  for (const Measure& measure : results.measures) headings.push_back(measure.label);
  HtmlTable table({"Content", "Codec", "Encode"}, headings);
  for (const Content* content : contents) {
    for (const auto& [codec, encodes] : content->encodes) {
      for (const Encode& encode : encodes) {
        std::vector numbers{encode.frame_count > 0 ? std::to_string(encode.frame_count) : "n/a",
                            format_rate(content->get_rate(encode), *content)};
        for (const Measure& measure : results.measures) {
          numbers.push_back(format_quality(encode.get_mean(measure), measure));
        }
        table.add_row({content->name, results.codecs[codec], encode.get_name()}, numbers);
      }
    }
  }
  return table.render_html();
}

std::string render_rate_charts(const Report& report, const Content& content) {
  const Results& results = report.results;
  std::string charts_html, legend_html;
  for (const Measure& measure : results.measures) {
    const Chart chart = make_rate_chart(report, content, measure);
    if (chart.y_range.is_empty()) continue;
    if (legend_html.empty()) legend_html = render_legend(chart.series);
    charts_html += render_chart(chart);
  }
  if (charts_html.empty()) return "";
  return render_template("rate_charts",
                         TemplateObject{{"is_single", results.measures.size() == 1},
                                        {"charts_html", std::move(charts_html)},
                                        {"legend_html", std::move(legend_html)},
                                        {"table_html", render_encodes_table(results, {&content})}});
}

// The x value is the frame's number, or its position if the frames have names.
std::vector<ChartPoint> collect_frame_points(const Encode& encode, const Measure& measure) {
  const bool is_numbered = std::ranges::all_of(encode.frames, [](const Frame& frame) {
    return !frame.label.empty() && frame.label.size() < 10 &&
           frame.label.find_first_not_of("0123456789") == std::string::npos;
  });
  std::vector<ChartPoint> points;
  for (const Frame& frame : encode.frames) {
    const std::size_t x = is_numbered ? std::stoul(frame.label) : points.size() + 1;
    points.push_back({static_cast<double>(x), frame.get_value(measure), ""});
  }
  return points;
}

// One chart for each codec, all with the same y range.
std::string render_time_charts(const Results& results, const Content& content,
                               const Measure& measure) {
  std::vector<Chart> charts;
  Range y_range{INFINITY, -INFINITY};
  for (const auto& [codec, encodes] : content.encodes) {
    std::vector<Series> series;
    for (std::size_t i = 0; i < encodes.size(); ++i) {
      if (encodes[i].frame_count < 2 || encodes[i].is_from_table) continue;
      const double rate = content.get_rate(encodes[i]);
      const bool is_named_by_rate = rate > 0 && encodes[i].rate_label.empty();
      series.push_back({is_named_by_rate ? format_rate(rate, content) : encodes[i].get_name(),
                        get_rate_style(i, encodes.size()),
                        collect_frame_points(encodes[i], measure)});
    }
    const Range range = compute_y_range(series);
    if (range.is_empty()) continue;
    y_range = {std::min(y_range.low, range.low), std::max(y_range.high, range.high)};
    charts.push_back({results.codecs[codec] + ": " + format_chart_title(measure), "frame",
                      Chart::Axis::kFrame, range, std::move(series)});
  }
  if (charts.empty()) return "";
  std::string html;
  for (Chart& chart : charts) {
    chart.y_range = y_range;
    for (const Series& series : chart.series) chart.legend.push_back({series.name, series.style});
    html += render_chart(chart);
  }
  return render_template("time_charts", TemplateObject{{"charts_html", std::move(html)}});
}

}  // namespace

std::string render_curves_section(const Report& report) {
  const Results& results = report.results;
  std::string html;
  std::size_t shown_count = 0;
  std::vector<const Content*> without_curves;
  for (const Content& content : results.contents) {
    std::string charts = render_rate_charts(report, content);
    if (charts.empty()) {
      without_curves.push_back(&content);
    } else {
      html +=
          render_details(content.name, "", std::move(charts), shown_count++ < kMaxOpenContentCount);
    }
  }
  if (!without_curves.empty()) {
    html += render_details("Without a curve", "", render_encodes_table(results, without_curves),
                           shown_count == 0);
  }
  return render_template(
      "section_body",
      TemplateObject{{"lead", "Each encode's mean over its frames, against its rate."},
                     {"html", std::move(html)}});
}

std::string render_time_section(const Results& results) {
  std::string html;
  std::size_t shown_count = 0;
  for (const Content& content : results.contents) {
    // The scores, or if there are none, the first measure.
    std::string charts;
    for (const Measure& measure : results.measures) {
      if (measure.is_score || charts.empty())
        charts += render_time_charts(results, content, measure);
    }
    if (charts.empty()) continue;
    html +=
        render_details(content.name, "", std::move(charts), shown_count++ < kMaxOpenContentCount);
  }
  if (html.empty()) return "";
  return render_template(
      "section_body",
      TemplateObject{{"lead", "Each line is one encode. A gap is a frame without a finite value."},
                     {"html", std::move(html)}});
}

}  // namespace pcqa::report
