#pragma once

#include <string>
#include <string_view>

namespace pcqa::output {

// Escapes the control characters in untrusted text, such as a file name, so that it stays one line.
std::string escape_control_characters(const std::string& text);

// Returns `text` in bold if standard output is a terminal and NO_COLOR is not set.
std::string format_bold(const std::string& text);

// Writes to standard output at once. Throws std::system_error if that fails.
void print(std::string_view text);

// Prints a complete CSV table. It gets a byte-order mark if it is not ASCII and starts a file.
void print_csv(std::string_view table);

// Draws `text` over the current line of standard error, which must be a terminal. print_error() and
// an empty `text` erase it.
void set_status_line(const std::string& text);

// Writes "pcqa: MESSAGE" to standard error, as one printable line.
void print_error(const std::string& message);

}  // namespace pcqa::output
