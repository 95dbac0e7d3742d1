#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pcqa/v1/service.pb.h"

// Plain-text layout.
namespace pcqa::output {

using Grid = std::vector<std::vector<std::string>>;

// Lines up the cells of each row, indented by two spaces, and makes them printable. `alignment` has
// an 'l' or an 'r' for each column. A long last cell goes on in the lines below.
std::string format_grid(const Grid& grid, std::string_view alignment);

// "857,966"
std::string format_thousands(std::uint64_t count);

// "k=81, peak=1023"
std::string format_parameter_list(
    const google::protobuf::Map<std::string, std::string>& parameters);

}  // namespace pcqa::output
