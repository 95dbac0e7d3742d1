#pragma once

#include <map>
#include <optional>
#include <string>

namespace pcqa::batch {

// The server's result for one job and metric: the non-empty cells, by column name.
using ResultCells = std::map<std::string, std::string>;

// Empty if the cell is absent.
std::string get_cell(const ResultCells& cells, const std::string& column);
std::optional<double> get_number(const ResultCells& cells, const std::string& column);

// A flicker finding depends on the previous frame, so it is not part of a saved result. It is
// appended after the other findings, and removed when a row is read.
void add_flicker_finding(ResultCells& cells, const std::string& message);
void remove_flicker_finding(ResultCells& cells);

}  // namespace pcqa::batch
