#include <fmt/core.h>

#include "client/report/html/components.h"
#include "client/report/html/sections.h"
#include "client/report/output_format.h"
#include "client/report/summary.h"

namespace pcqa::report {
namespace {

constexpr std::string_view kPageSignature =
    "<!doctype html>\n<html lang=en><head><meta charset=utf-8><meta name=generator content=pcqa>\n";

std::string format_overview(const Results& results) {
  std::size_t encode_count = 0;
  std::size_t frame_count = 0;
  for (const Content& content : results.contents) {
    for (const auto& [codec, encodes] : content.encodes) {
      encode_count += encodes.size();
      for (const Encode& encode : encodes)
        frame_count += encode.is_from_table ? 0 : encode.frames.size();
    }
  }
  std::string text =
      fmt::format("{} · {} · {} · {}", format_count(results.contents.size(), "content"),
                  format_count(results.codecs.size(), "codec"),
                  format_count(encode_count, "encode"), format_count(frame_count, "frame"));
  for (const std::string& model : results.models) text += " · model " + model;
  return text;
}

std::string render_page(const Report& report) {
  const Results& results = report.results;
  TemplateList sections;
  const auto add_section = [&](const char* id, const char* title, std::string html) {
    if (html.empty()) return;
    sections.emplace_back(TemplateObject{{"id", id}, {"title", title}, {"html", std::move(html)}});
  };
  add_section("bd-rate", "BD-rate", render_bd_section(report));
  add_section("target", "Target", render_target_section(report));
  add_section("curves", "Rate and quality", render_curves_section(report));
  add_section("time", "Quality over time", render_time_section(results));
  add_section("worst", "Worst frames", render_worst_frames_section(report));
  add_section("findings", "Findings", render_findings_section(results));

  std::vector<std::string> remarks = describe_measures(results);
  remarks.append_range(describe_parameters(results));
  const TemplateObject page =
      TemplateObject{{"signature_html", std::string(kPageSignature)},
                     {"source", report.source},
                     {"style_html", std::string(get_embedded_file("style.css"))},
                     {"overview", format_overview(results)},
                     {"warnings", TemplateList(results.warnings.begin(), results.warnings.end())},
                     {"remarks", TemplateList(remarks.begin(), remarks.end())},
                     {"sections", std::move(sections)}};
  return render_template("page", page);
}

}  // namespace

const OutputFormat kHtmlFormat{kPageSignature, render_page};

}  // namespace pcqa::report
