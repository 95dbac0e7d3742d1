#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace pcqa::io {

// The property names of triples that are colour or normals, as their values will show. A name from
// a file is in lower case, and so never equals one of these.
inline constexpr std::array<std::string_view, 3> kUnnamedTripleNames[] = {
    {"Column 4", "Column 5", "Column 6"}, {"Column 7", "Column 8", "Column 9"}};

// Returns the property names of a table that has no header. An ignored column has an empty name.
// `has_count_line` selects the layouts of PTS files. Throws InputError if no layout applies.
std::vector<std::string> infer_column_names(std::size_t column_count, bool has_count_line);

// Maps headings, such as "//X" or "Easting (m)", to property names.
std::vector<std::string> normalize_headings(std::span<const std::string_view> headings);

}  // namespace pcqa::io
