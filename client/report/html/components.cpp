#include "client/report/html/components.h"

#include <fmt/core.h>

#include <utility>

namespace pcqa::report {

std::string format_count(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

HtmlTable::HtmlTable(const std::vector<std::string>& text_headings,
                     const std::vector<std::string>& number_headings)
    : text_headings_(text_headings.begin(), text_headings.end()),
      number_headings_(number_headings.begin(), number_headings.end()) {}

void HtmlTable::add_row(const std::vector<std::string>& texts,
                        const std::vector<std::string>& numbers) {
  rows_html_ += render_template(
      "table_row", TemplateObject{{"texts", TemplateList(texts.begin(), texts.end())},
                                  {"numbers", TemplateList(numbers.begin(), numbers.end())}});
  ++row_count_;
}

std::string HtmlTable::render_html() const {
  return render_template("table", TemplateObject{{"text_headings", text_headings_},
                                                 {"number_headings", number_headings_},
                                                 {"rows_html", rows_html_}});
}

std::string render_details(const std::string& title, const std::string& subtitle,
                           std::string body_html, bool is_open) {
  return render_template("details", TemplateObject{{"title", title},
                                                   {"subtitle", subtitle},
                                                   {"body_html", std::move(body_html)},
                                                   {"is_open", is_open}});
}

}  // namespace pcqa::report
