#pragma once

#include <optional>
#include <string>
#include <string_view>

// Numbers as spreadsheets spell them: 1234.5, 1,234.5, 1.234,5, 1 234,5, 1.2345E+03.
namespace pcqa::csv {

enum class DecimalMark : char { kUnknown = 0, kPoint = '.', kComma = ',' };

// The number that `text` spells with this decimal mark, if it spells one.
std::optional<double> parse_number(std::string_view text, DecimalMark mark);

// The shortest text that reads back as `value`; "Infinity" for that, and nothing for NaN.
std::string format_number(double value);

}  // namespace pcqa::csv
