#include "client/output/terminal.h"

#include <absl/strings/escaping.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8cpp/utf8.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

#include "client/csv/unicode.h"
#include "client/csv/writer.h"
#include "client/library/cloud_source.h"

namespace pcqa::output {
namespace {

// The C0 and C1 controls, the line separators, and the bidirectional overrides and isolates.
bool is_control_character(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

std::string escape_control_characters(const std::string& text) {
  const std::string valid_text = client::escape_invalid_utf8(text);
  std::string result;
  for (auto end = valid_text.begin(); end != valid_text.end();) {
    const auto begin = end;
    const bool is_control = is_control_character(utf8::next(end, valid_text.end()));
    const std::string character(begin, end);
    result += is_control ? absl::CHexEscape(character) : character;
  }
  return result;
}

std::string format_bold(const std::string& text) {
  static const bool is_enabled = ::isatty(STDOUT_FILENO) == 1 && std::getenv("NO_COLOR") == nullptr;
  return is_enabled ? "\x1b[1m" + text + "\x1b[0m" : text;
}

void print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write to standard output");
  }
}

void print_csv(std::string_view table) {
  struct stat file{};
  const bool starts_file =
      ::fstat(STDOUT_FILENO, &file) == 0 && S_ISREG(file.st_mode) && file.st_size == 0;
  if (starts_file && !csv::is_ascii(table)) print(csv::kByteOrderMark);
  print(table);
}

void set_status_line(const std::string& text) {
  static std::atomic<bool> is_visible = false;
  if (is_visible.exchange(!text.empty()) || !text.empty()) {
    std::fputs(("\r\033[K" + text).c_str(), stderr);
  }
}

void print_error(const std::string& message) {
  set_status_line("");
  std::fputs(("pcqa: " + escape_control_characters(message) + "\n").c_str(), stderr);
}

}  // namespace pcqa::output
