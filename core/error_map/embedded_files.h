#pragma once

#include <string_view>

namespace pcqa::error_map {

// The content of a file that this directory's CMakeLists.txt compiles into the library.
std::string_view get_embedded_file(std::string_view file_name);

}  // namespace pcqa::error_map
