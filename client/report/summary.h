#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "client/report/report.h"

// The tables and sentences that the terminal, Markdown and the page share. All text is unescaped.
namespace pcqa::report {

struct SummaryCell {
  std::string text;
  std::size_t note = 0;  // As in BdValue.
};

struct SummaryColumn {
  std::string heading;
  bool is_numeric = false;
};

struct SummaryTable {
  std::string title;
  std::vector<SummaryColumn> columns;
  std::vector<std::vector<SummaryCell>> rows{};
};

// The BD-rate table and the BD-quality table of each codec.
std::vector<SummaryTable> make_bd_tables(const Report& report);

// Requires `report.target`.
SummaryTable make_target_table(const Report& report);

// Which bits the measures are set against, and the resolvable score differences.
std::vector<std::string> describe_measures(const Results& results);

// The parameters of the metrics that have no model, such as PSNR's peak and source of normals.
std::vector<std::string> describe_parameters(const Results& results);

}  // namespace pcqa::report
