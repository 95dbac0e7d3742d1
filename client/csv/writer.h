#pragma once

#include <string>
#include <string_view>

namespace pcqa::csv {

// Excel reads a file as UTF-8 only if it starts with this.
inline constexpr std::string_view kByteOrderMark = "\ufeff";

// Builds one line of CSV that Reader reads back unchanged, and that runs no formula in a
// spreadsheet.
class RowWriter {
 public:
  // Text that starts like a formula gets an apostrophe in front.
  RowWriter& add_text(std::string_view text);
  // In full precision. NaN gives an empty cell.
  RowWriter& add_number(double value);
  // A cell copied from a user's table: a number if it spells one, such as -3, and otherwise text.
  RowWriter& add_cell(std::string_view cell);

  // The row with its line end. The next cell starts a new row.
  std::string finish_row();

 private:
  RowWriter& append(std::string_view cell);

  std::string line_;
};

}  // namespace pcqa::csv
