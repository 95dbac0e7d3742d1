#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// The syntax of CSV: text to records of cells.
namespace pcqa::csv {

// A spreadsheet takes a cell that starts with one of these for a formula, or hides the character.
// Such text is written after an apostrophe.
inline constexpr std::string_view kFormulaPrefixes = "=+-@\t\r'";

struct Position {
  std::size_t offset = 0;
  std::size_t line = 1;
};

// Removes spaces, tabs and no-break spaces from both ends.
std::string_view trim(std::string_view text);

// Splits the record at `position` into `cells`, and moves past it. Cells lose their escaping
// apostrophe, and spaces outside quotes. False if a quote is never closed.
bool read_record(std::string_view text, char separator, Position& position,
                 std::vector<std::string>& cells);

}  // namespace pcqa::csv
