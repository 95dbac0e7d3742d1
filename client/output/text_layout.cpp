#include "client/output/text_layout.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "client/output/terminal.h"

namespace pcqa::output {
namespace {

constexpr std::size_t kPageWidth = 100;
constexpr std::size_t kMinTextWidth = 40;

// Breaks `text`, which starts in column `indent`, at spaces.
std::string wrap_text(std::string_view text, std::size_t indent) {
  const std::size_t width = std::max(kPageWidth, indent + kMinTextWidth) - indent;
  std::string lines;
  while (text.size() > width) {
    const std::size_t space = std::min(text.rfind(' ', width), text.size());
    const std::size_t end = space < text.size() ? space : text.find(' ');
    if (end == std::string_view::npos) break;
    lines.append(text.substr(0, end)).append("\n").append(indent, ' ');
    text.remove_prefix(end + 1);
  }
  return lines.append(text);
}

}  // namespace

std::string format_grid(const Grid& grid, std::string_view alignment) {
  std::vector<std::size_t> widths(alignment.size());
  for (const auto& row : grid) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], escape_control_characters(row[i]).size());
    }
  }
  std::string lines;
  for (const auto& row : grid) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string cell = escape_control_characters(row[i]);
      const std::string padding(widths[i] - cell.size(), ' ');
      line += "  ";
      if (alignment[i] == 'r') {
        line += padding + cell;
      } else {
        line += i + 1 < alignment.size() ? cell + padding : wrap_text(cell, line.size());
      }
    }
    absl::StripTrailingAsciiWhitespace(&line);
    lines += line + '\n';
  }
  return lines;
}

std::string format_thousands(std::uint64_t count) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

std::string format_parameter_list(
    const google::protobuf::Map<std::string, std::string>& parameters) {
  const std::map<std::string, std::string> sorted(parameters.begin(), parameters.end());
  return absl::StrJoin(sorted, ", ", absl::PairFormatter("="));
}

}  // namespace pcqa::output
