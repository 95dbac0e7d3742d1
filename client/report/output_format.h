#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "client/report/report.h"

namespace pcqa::report {

struct OutputFormat {
  // The first bytes of every such file, after any byte-order mark. They distinguish a report from
  // other files.
  std::string_view signature;
  std::string (*render_file)(const Report& report);
};

extern const OutputFormat kHtmlFormat;  // One page that runs no script and loads nothing.
extern const OutputFormat kCsvFormat;
extern const OutputFormat kJsonFormat;
extern const OutputFormat kMarkdownFormat;

// By the extension of `path`, in any letter case; HTML if it has none. Throws
// std::invalid_argument for an unknown extension.
const OutputFormat& select_output_format(const std::filesystem::path& path);

// Whether the file at `path` is a report in any format.
bool is_report_file(const std::filesystem::path& path);

}  // namespace pcqa::report
