#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "client/report/results.h"

namespace pcqa::report {

struct BdValue {
  std::optional<double> value;
  // The number, from 1, of the note that says why there is no value, or qualifies it. 0 for none.
  std::size_t note = 0;
};

struct BdCell {
  BdValue rate;     // In percent.
  BdValue quality;  // In the measure's unit.
  std::string settings{};
};

struct BdRow {
  std::string content;
  std::vector<BdCell> cells;  // One for each measure.
};

// One codec against the anchor.
struct BdTable {
  std::size_t codec = 0;
  std::vector<BdRow> rows;
  // Over the contents that have a value.
  BdRow mean;
};

struct Comparison {
  std::size_t anchor = 0;
  // Empty unless there are two codecs, and rates.
  std::vector<BdTable> tables;
  std::vector<std::string> notes;
};

// Without a name, the anchor is the first codec. Throws std::invalid_argument for an unknown one.
Comparison compare_codecs(const Results& results, const std::string& anchor);

// Shown in place of the tables when there are none.
inline constexpr const char* kNothingToCompare =
    "No BD-rate: it needs a manifest with two codecs in a \"codec\" column, and rates in \"bits\" "
    "or \"bitstream\".";

}  // namespace pcqa::report
