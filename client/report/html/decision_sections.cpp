#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/report/html/chart.h"
#include "client/report/html/components.h"
#include "client/report/html/sections.h"
#include "client/report/number_format.h"
#include "client/report/summary.h"

namespace pcqa::report {
namespace {

// With more tables, the section starts with one table of means.
constexpr std::size_t kMaxOpenTableCount = 2;

TemplateObject describe_value(const BdValue& value, std::string text,
                              const Comparison& comparison) {
  TemplateObject data{{"text", std::move(text)}};
  if (value.note != 0) {
    data.set_fields({{"note", TemplateObject{{"number", std::to_string(value.note)},
                                             {"text", comparison.notes[value.note - 1]}}}});
  }
  return data;
}

TemplateObject describe_cell(const BdCell& cell, const Measure& measure,
                             const Comparison& comparison) {
  // The tint is full at half the anchor's bits, or twice them.
  const double tint = std::min(1.0, std::abs(std::log2(1 + cell.rate.value.value_or(0) / 100)));
  const char* tone = cell.rate.value < 0 ? "gain" : "loss";
  const std::string unit = cell.quality.value && measure.unit == "dB" ? " dB" : "";
  return {{"rate", describe_value(cell.rate, format_bd_rate(cell.rate), comparison)},
          {"quality", describe_value(cell.quality, format_bd_quality(cell.quality, measure) + unit,
                                     comparison)},
          {"tone", cell.rate.value ? tone : "none"},
          {"tint", fmt::format("{:.2f}", tint)}};
}

std::string render_bd_row(const BdRow& row, TemplateObject data, const Report& report) {
  TemplateList cells;
  cells.reserve(row.cells.size());
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    cells.emplace_back(describe_cell(row.cells[i], report.results.measures[i], report.comparison));
  }
  data.set_fields({{"cells", std::move(cells)}});
  return render_template("bd_row", data);
}

// With one content, its row has the relevant notes.
const BdRow& get_overall_row(const BdTable& table) {
  return table.rows.size() == 1 ? table.rows.front() : table.mean;
}

}  // namespace

std::string render_bd_section(const Report& report) {
  const Results& results = report.results;
  const Comparison& comparison = report.comparison;
  if (comparison.tables.empty()) {
    return report.target
               ? ""
               : render_template("section_body", TemplateObject{{"lead", kNothingToCompare}});
  }
  const bool has_few_tables = comparison.tables.size() <= kMaxOpenTableCount;
  TemplateList cards, tables, measures, notes;
  std::string means_html;
  for (const BdTable& table : comparison.tables) {
    const TemplateObject codec{{"name", results.codecs[table.codec]},
                               {"swatch_html", render_swatch(get_codec_style(table.codec))}};
    const BdRow& overall = get_overall_row(table);
    means_html += render_bd_row(overall, codec, report);

    const auto cell = std::ranges::find_if(
        overall.cells, [](const BdCell& candidate) { return candidate.rate.value.has_value(); });
    if (cell != overall.cells.end()) {
      const Measure& measure = results.measures[cell - overall.cells.begin()];
      TemplateObject card = describe_cell(*cell, measure, comparison);
      card.set_fields({{"codec", codec}});
      card.set_fields({{"percent", fmt::format("{:+.1f}%", *cell->rate.value)}});
      card.set_fields({{"is_saving", *cell->rate.value < 0}});
      card.set_fields({{"measure", measure.label}});
      cards.emplace_back(std::move(card));
    }

    std::string rows_html;
    for (const BdRow& row : table.rows) {
      rows_html += render_bd_row(row, {{"name", row.content}}, report);
    }
    if (table.rows.size() > 1) {
      rows_html += render_bd_row(table.mean, {{"name", "Mean"}, {"is_total", true}}, report);
    }
    tables.emplace_back(TemplateObject{
        {"codec", codec}, {"rows_html", std::move(rows_html)}, {"is_open", has_few_tables}});
  }
  if (!has_few_tables) {
    tables.emplace(tables.begin(),
                   TemplateObject{{"rows_html", std::move(means_html)}, {"is_open", true}});
  }
  for (const Measure& measure : results.measures) measures.emplace_back(measure.label);
  for (const std::string& note : comparison.notes) {
    notes.emplace_back(
        TemplateObject{{"number", std::to_string(notes.size() + 1)}, {"text", note}});
  }
  return render_template("bd_section",
                         TemplateObject{{"anchor", results.codecs[comparison.anchor]},
                                        {"is_side_by_side", has_few_tables && !cards.empty()},
                                        {"cards", std::move(cards)},
                                        {"tables", std::move(tables)},
                                        {"measures", std::move(measures)},
                                        {"notes", std::move(notes)}});
}

std::string render_target_section(const Report& report) {
  if (!report.target) return "";
  const SummaryTable table = make_target_table(report);
  TemplateList headings, rows;
  for (const SummaryColumn& column : table.columns) {
    headings.emplace_back(
        TemplateObject{{"text", column.heading}, {"is_numeric", column.is_numeric}});
  }
  for (const auto& row : table.rows) {
    TemplateList cells;
    for (const SummaryCell& cell : row) {
      cells.emplace_back(TemplateObject{{"text", cell.text},
                                        {"is_numeric", table.columns[cells.size()].is_numeric}});
    }
    rows.emplace_back(TemplateObject{{"cells", std::move(cells)}});
  }
  return render_template("target_section", TemplateObject{{"title", table.title},
                                                          {"headings", std::move(headings)},
                                                          {"rows", std::move(rows)}});
}

}  // namespace pcqa::report
