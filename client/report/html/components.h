#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "client/report/html/template.h"

namespace pcqa::report {

// "1 frame", "2 frames".
std::string format_count(std::size_t count, std::string_view noun);

// A table whose text columns precede its number columns.
class HtmlTable {
 public:
  HtmlTable(const std::vector<std::string>& text_headings,
            const std::vector<std::string>& number_headings);

  void add_row(const std::vector<std::string>& texts, const std::vector<std::string>& numbers);
  std::size_t row_count() const { return row_count_; }
  std::string render_html() const;

 private:
  TemplateList text_headings_, number_headings_;
  std::string rows_html_;  // Rows are rendered as they arrive, since a table may have 100,000.
  std::size_t row_count_ = 0;
};

// A collapsible block. `subtitle` may be empty.
std::string render_details(const std::string& title, const std::string& subtitle,
                           std::string body_html, bool is_open);

}  // namespace pcqa::report
