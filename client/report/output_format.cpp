#include "client/report/output_format.h"

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

#include "client/csv/reader.h"
#include "client/csv/writer.h"

namespace pcqa::report {

const OutputFormat& select_output_format(const std::filesystem::path& path) {
  const std::string extension = csv::normalize_name(path.extension().string());
  if (extension == ".csv") return kCsvFormat;
  if (extension == ".json") return kJsonFormat;
  if (extension == ".md" || extension == ".markdown") return kMarkdownFormat;
  if (extension == ".html" || extension == ".htm" || extension.empty()) return kHtmlFormat;
  throw std::invalid_argument(path.string() + ": the extension " + path.extension().string() +
                              " names no format of a report; use .html, .csv, .json or .md");
}

bool is_report_file(const std::filesystem::path& path) {
  std::array<char, 256> buffer{};
  std::ifstream(path, std::ios::binary).read(buffer.data(), buffer.size());
  std::string_view start(buffer.data(), buffer.size());
  if (start.starts_with(csv::kByteOrderMark)) {
    start.remove_prefix(csv::kByteOrderMark.size());
  }
  return std::ranges::any_of(
      std::array{kHtmlFormat, kCsvFormat, kJsonFormat, kMarkdownFormat},
      [&](const OutputFormat& format) { return start.starts_with(format.signature); });
}

}  // namespace pcqa::report
