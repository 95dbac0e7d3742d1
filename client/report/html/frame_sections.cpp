#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <map>

#include "client/report/html/components.h"
#include "client/report/html/sections.h"
#include "client/report/number_format.h"
#include "client/report/worst_frames.h"

namespace pcqa::report {
namespace {

// Longer lists of findings start collapsed.
constexpr std::size_t kMaxOpenRowCount = 12;

std::string render_worst_frames(const Results& results, double WorstFrame::* key,
                                const char* title) {
  const std::vector<WorstFrame> frames = find_worst_frames(results, key, kWorstFrameCount);
  if (frames.empty()) return "";
  const Measure& measure = results.measures.front();
  HtmlTable table({"Content", "Codec", "Frame", "File"}, {measure.label, "From its encode's mean"});
  for (const WorstFrame& worst : frames) {
    table.add_row({worst.content->name, results.codecs[worst.codec], worst.frame->label,
                   worst.frame->distorted},
                  {format_quality(worst.value, measure), format_quality(worst.deviation, measure)});
  }
  return render_details(title, "", table.render_html(), true);
}

std::string encode_url_path(const std::string& path) {
  std::string url;
  for (const unsigned char byte : path) {
    const bool is_plain = std::isalnum(byte) || std::string_view("/._-").contains(byte);
    url += is_plain ? std::string(1, byte) : fmt::format("%{:02X}", byte);
  }
  return url;
}

std::string render_pictures(const Report& report) {
  if (report.pictures.empty()) return "";
  const Results& results = report.results;
  const std::vector<WorstFrame> frames = find_worst_frames(results, &WorstFrame::value, SIZE_MAX);
  std::string html;
  for (const FramePicture& picture : report.pictures) {
    const WorstFrame& worst = *std::ranges::find(frames, picture.frame, &WorstFrame::frame);
    html += render_template(
        "picture", TemplateObject{{"content", worst.content->name},
                                  {"codec", results.codecs[worst.codec]},
                                  {"file", worst.frame->distorted},
                                  {"measure", results.measures.front().label},
                                  {"value", format_quality(worst.value, results.measures.front())},
                                  {"viewer_url", encode_url_path(picture.viewer_path)},
                                  {"png_base64", absl::Base64Escape(picture.png)}});
  }
  return html;
}

}  // namespace

std::string render_worst_frames_section(const Report& report) {
  std::string html =
      render_worst_frames(report.results, &WorstFrame::value, "Worst of all") +
      render_worst_frames(report.results, &WorstFrame::deviation, "Deepest dips within a sequence");
  if (html.empty()) return "";
  TemplateObject data{{"tables_html", std::move(html)}};
  if (!report.pictures.empty()) data.set_fields({{"pictures_html", render_pictures(report)}});
  return render_template("worst_frames_section", data);
}

std::string render_findings_section(const Results& results) {
  const HtmlTable empty_table({"Content", "Codec", "Frame", "File", "Message"}, {});
  // By kind. The failed frames are under the empty name, which sorts first.
  std::map<std::string, HtmlTable> tables;
  for (const Content& content : results.contents) {
    for (const auto& [codec, encodes] : content.encodes) {
      for (const Encode& encode : encodes) {
        for (const Frame& frame : encode.frames) {
          const auto add_row = [&](const std::string& kind, const std::string& message) {
            tables.try_emplace(kind, empty_table)
                .first->second.add_row(
                    {content.name, results.codecs[codec], frame.label, frame.distorted, message},
                    {});
          };
          if (!frame.error.empty()) add_row("", frame.error);
          for (const auto& [kind, message] : frame.findings) add_row(kind, message);
        }
      }
    }
  }
  if (tables.empty()) {
    return render_template("section_body",
                           TemplateObject{{"lead", "No frame failed or raised a finding."}});
  }
  std::string html;
  for (const auto& [kind, table] : tables) {
    html += render_details(kind.empty() ? "Failed" : kind, format_count(table.row_count(), "frame"),
                           table.render_html(), table.row_count() <= kMaxOpenRowCount);
  }
  return html;
}

}  // namespace pcqa::report
