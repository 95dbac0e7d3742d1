#include <fmt/core.h>

#include "client/report/output_format.h"
#include "client/report/summary.h"

namespace pcqa::report {
namespace {

constexpr std::string_view kMarkdownSignature = "<!-- pcqa report -->\n";

// Keeps `text` plain and on one line, in a paragraph or a table's cell.
std::string escape_markdown(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("\\`*_[]<>|&#!~$@").contains(character)) escaped += '\\';
    escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
  }
  return escaped;
}

std::string render_markdown_table(const SummaryTable& table) {
  std::string text = fmt::format("\n### {}\n\n|", escape_markdown(table.title));
  for (const SummaryColumn& column : table.columns) {
    text += fmt::format(" {} |", escape_markdown(column.heading));
  }
  text += "\n|";
  for (const SummaryColumn& column : table.columns) text += column.is_numeric ? "---:|" : "---|";
  for (const auto& row : table.rows) {
    text += "\n|";
    for (const SummaryCell& cell : row) {
      text += fmt::format(" {}{} |", escape_markdown(cell.text),
                          cell.note ? fmt::format(" ({})", cell.note) : "");
    }
  }
  return text + '\n';
}

std::string render_markdown(const Report& report) {
  std::string text(kMarkdownSignature);
  const auto add_paragraphs = [&](const std::vector<std::string>& paragraphs) {
    for (const std::string& paragraph : paragraphs)
      text += '\n' + escape_markdown(paragraph) + '\n';
  };
  for (const std::string& warning : report.results.warnings)
    add_paragraphs({"Warning: " + warning + '.'});
  for (const SummaryTable& table : make_bd_tables(report)) text += render_markdown_table(table);
  if (report.target) {
    text += render_markdown_table(make_target_table(report));
  } else if (report.comparison.tables.empty()) {
    add_paragraphs({kNothingToCompare});
  }
  for (std::size_t i = 0; i < report.comparison.notes.size(); ++i) {
    add_paragraphs({fmt::format("({}) {}", i + 1, report.comparison.notes[i])});
  }
  add_paragraphs(describe_measures(report.results));
  add_paragraphs(describe_parameters(report.results));
  return text;
}

}  // namespace

const OutputFormat kMarkdownFormat{kMarkdownSignature, render_markdown};

}  // namespace pcqa::report
